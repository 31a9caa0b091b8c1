
BPartitionedCall:0J
K%Îğ$zDgÜ