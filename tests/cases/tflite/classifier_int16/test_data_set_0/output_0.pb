
BPartitionedCall:0JL(JÒBôœ&nyBTE´h’à