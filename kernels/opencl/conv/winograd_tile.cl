/* The points along a line of `tile`, which has 6 by 6. Mesa keeps an array in registers only if no function gets a
 * pointer into it, and if each long loop over it indexes one whole axis by its plain counter. */
#define IN_ROW(row, position) tile[row][position]
#define IN_COLUMN(column, position) tile[position][column]
