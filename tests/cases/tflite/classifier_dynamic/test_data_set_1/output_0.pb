
BPartitionedCall:0J(Á@h¿íSv?‰ï¿yË¿+µ¸?ª¯Þ¾5p¿lŽ>¿á?gù¾