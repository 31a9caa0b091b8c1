
BPartitionedCall:0J(ЛЏ3ЊвваФNwгЭЩ7нд