
BPartitionedCall:0J
Õ¨Hq§ÿ—ÇóV