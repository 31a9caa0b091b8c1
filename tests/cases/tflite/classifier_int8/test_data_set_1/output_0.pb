
BPartitionedCall:0J
«2‹‹L‡Ÿ‡