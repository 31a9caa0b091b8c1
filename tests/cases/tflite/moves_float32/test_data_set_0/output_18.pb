Bbatch_to_space_3d:0J_€>‹
>˜û’¾ÿd?wHÄ>