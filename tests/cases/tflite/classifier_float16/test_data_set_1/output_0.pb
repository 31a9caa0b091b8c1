
BPartitionedCall:0J(sˆi¿VÝz?pð
¿¤-¿¿.º?2ŸÖ¾#`¿“˜w>ßç?Áæð¾