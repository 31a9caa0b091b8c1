
BPartitionedCall:0J
Q²[ZÍp^Œ¥c