/* Reads FlatBuffers in place, and checks every offset.
 *
 * A table begins with the distance back to its vtable, which lists where in the table each field lies. A field that is
 * another table, a vector or a string holds the distance forward to it. A vector begins with its number of items.
 *
 * Nothing here fails. What lies outside the file reads as absent and marks the file as damaged, so a caller can read
 * several fields and then check once. */
#ifndef PRT_LOADER_TFLITE_FLATBUFFER_H
#define PRT_LOADER_TFLITE_FLATBUFFER_H

#include "runtime/include/plumbrt.h"

typedef struct prt_fb_file {
    const uint8_t *bytes;
    size_t size;
    bool is_damaged;
} prt_fb_file;

/* An absent table has position 0, and no fields. */
typedef struct prt_fb_table {
    prt_fb_file *file;
    size_t position;
} prt_fb_table;

/* All of its items lie inside the file. An absent vector has none, and NULL for `items`. */
typedef struct prt_fb_vector {
    const uint8_t *items;
    uint32_t count, item_size;
} prt_fb_vector;

/* The size of an item that is a table. */
enum { PRT_FB_OFFSET = 4 };

/* The little-endian number of 1 to 8 bytes at a position. */
uint64_t prt_fb_read(prt_fb_file *file, uint64_t position, size_t size);

prt_fb_table prt_fb_root(prt_fb_file *file);

/* ---- Fields, by number. An absent one is 0 unless a default is given. ---- */

uint64_t prt_fb_unsigned(prt_fb_table table, unsigned field, size_t size, uint64_t default_value);
uint8_t prt_fb_byte(prt_fb_table table, unsigned field); /* also a bool, an enumeration or a union's type */
int32_t prt_fb_int(prt_fb_table table, unsigned field);
float prt_fb_float(prt_fb_table table, unsigned field);
prt_fb_table prt_fb_child(prt_fb_table table, unsigned field);
prt_fb_vector prt_fb_list(prt_fb_table table, unsigned field, uint32_t item_size);

/* Up to its first NUL, if it has one. The text is never NULL. */
prt_string prt_fb_string(prt_fb_table table, unsigned field);

/* ---- Items, whose index must be below the count ---- */

/* Items of 4 and 8 bytes are signed, and smaller ones are not. */
int64_t prt_fb_int_at(prt_fb_vector vector, size_t index);
float prt_fb_float_at(prt_fb_vector vector, size_t index);
prt_fb_table prt_fb_table_at(prt_fb_file *file, prt_fb_vector vector, size_t index);

#endif
