/* What the parts of the .tflite reader share.
 *
 * A file has subgraphs, each with a list of tensors and a list of operators in the order in which they run. The reader
 * walks that list, and *lowers* each operator to nodes of the library's own (ops/). Those nodes keep the operator's
 * name and type, so steps and errors speak of the file. A subgraph is lowered afresh wherever it is used.
 *
 * Layout. The file's images are NHWC, while our convolutions take NCHW shapes. A tensor can therefore have two values,
 * one a Transpose of the other. That is a view, and the kernels keep images channels-last, so no data moves. It would
 * still hide patterns from the rewrites. So an operator that works in either order follows its operands, and a chain
 * of convolutions has a Transpose only at its ends.
 *
 * Quantization. The file marks tensors as quantized, and not operators. An operator that computes gets a
 * DequantizeLinear before each such operand and a QuantizeLinear after it, which the rewrites fuse into an integer
 * step. An operator that only moves elements works on the integers, and so do most on int16 (int16/). */
#ifndef PRT_LOADER_TFLITE_READER_H
#define PRT_LOADER_TFLITE_READER_H

#include "loader/graph/builder.h"
#include "loader/tflite/flatbuffer.h"
#include "runtime/interface/lowering.h"

/* The numbers of the fields that more than one part reads. */
enum { PRT_TFL_TENSORS, PRT_TFL_SUBGRAPH_INPUTS, PRT_TFL_SUBGRAPH_OUTPUTS, PRT_TFL_OPERATORS };

typedef struct prt_tfl_reader {
    prt_builder *builder;
    prt_fb_file file;
    prt_fb_vector operator_codes, subgraphs, buffers;
    const struct prt_tfl_code **codes; /* for each operator code, once an operator has used it */
    prt_hash_table value_names;        /* those that are taken */
    struct prt_draft *main_graph;
    size_t call_depth;
    const prt_tensor *sigmoid_table; /* which all int16 operators share, once one has made it */

    prt_hash_table resources;           /* variables, by name */
    struct prt_tfl_variable *variables; /* the latest first */
    bool is_initializing;               /* in the subgraph that gives the variables their first values */
} prt_tfl_reader;

/* A value that lasts from run to run: a resource, or a tensor that a recurrent operator updates. */
typedef struct prt_tfl_variable {
    const char *name;
    prt_type type;
    prt_value_id first, latest; /* in the main graph; `first` is an input with a default, or PRT_NO_VALUE */
    size_t input;               /* which input that is */
    struct prt_tfl_variable *next;
} prt_tfl_variable;

/* real = (integer - zero point) * scale. */
typedef struct prt_tfl_quantization {
    prt_fb_vector scales, zero_points; /* one, or one for each index along `axis` */
    int64_t axis;
    float scale; /* the first of each */
    int64_t zero_point;
    int32_t block_size; /* if not 0, a matrix has a scale for each block of a row, in this tensor: */
    int32_t block_scales;
} prt_tfl_quantization;

typedef struct prt_tfl_tensor {
    const char *name; /* unique in the model */
    prt_type type;    /* PRT_UNDEFINED for a resource's handle */
    prt_shape shape;  /* as declared, with -1 for an open axis. Rank 0 may also mean that it is unknown */
    prt_tfl_quantization quantization;
    const prt_tensor *constant; /* or NULL. A sparse one has lazy elements */
    prt_tfl_variable *variable; /* or NULL */
    bool has_rank, is_variable;
    bool is_quantized; /* an integer type of at most 16 bits, with a scale */
    bool is_output;    /* of its subgraph, so it is needed in the file's layout */

    /* Its values in the open graph, each PRT_NO_VALUE until something needs it. */
    prt_value_id value;          /* in the file's layout. Of complex numbers, the real parts */
    prt_value_id imaginary;      /* their other parts */
    prt_value_id channels_first; /* with its last axis moved to the second place */
    prt_value_id rounded_rows;   /* the first of the three outputs of the DynamicQuantizeLinear of its rows */
    size_t image_rank;           /* its rank, if its producer made that last value; else 0 */

    struct prt_tfl_tensor *stands_for; /* if not NULL, it is never computed; see ops/tensor_lists.c */
} prt_tfl_tensor;

/* One use of a subgraph. */
typedef struct prt_tfl_subgraph {
    prt_tfl_reader *reader;
    prt_fb_vector tensors, inputs, outputs, operators;
    prt_tfl_tensor **known; /* for each tensor, once it has been read */
} prt_tfl_subgraph;

typedef struct prt_tfl_op prt_tfl_op;

/* Emits an operator's nodes. Returns its only result, or sets its results itself and returns PRT_NO_VALUE. */
typedef prt_value_id prt_tfl_lower(prt_tfl_op *op);

enum {
    PRT_TFL_MOVES = 1 << 0,         /* takes and gives quantized tensors as the integers that they are */
    PRT_TFL_ELEMENTWISE = 1 << 1,   /* follows its operands' layout, and broadcasts them */
    PRT_TFL_MOVES_COMPLEX = 1 << 2, /* is lowered once for each part of complex numbers */
    PRT_TFL_TAKES_COMPLEX = 1 << 3  /* handles both parts itself */
};

typedef struct prt_tfl_operator {
    const char *name;
    prt_tfl_lower *lower;    /* NULL if it is not supported */
    const char *counterpart; /* the node's type, for a `lower` that serves several operators */
    uint8_t min_inputs;      /* that many are never omitted */
    uint8_t flags;
} prt_tfl_operator;

/* What one of the file's operator codes stands for. */
typedef struct prt_tfl_code {
    const prt_tfl_operator *kind;
    const prt_operator *op; /* names the operator in the file's nodes; NULL if it is not supported */
} prt_tfl_code;

/* An operator while it is lowered. The first failure stays in the lowering, and later calls do nothing. */
struct prt_tfl_op {
    prt_lowering lowering;
    prt_tfl_subgraph *subgraph;
    const prt_tfl_operator *kind;
    prt_fb_table message, options;
    prt_tfl_tensor **inputs, **outputs; /* an omitted input is NULL. There is at least one place in each list */
    size_t input_count, output_count;
    size_t image_rank;        /* if not 0, its operands and results have this rank, and their channels first */
    bool is_imaginary;        /* it is being lowered for those parts */
    bool has_integers;        /* it is computed as int16/int16.h says */
    uint8_t activation;       /* then the fused one, which is applied last */
    prt_value_id first_value; /* values from this one on are its own */
};

/* ---- tensors.c ---- */

PRT_MUST_USE prt_status prt_tfl_find_tensor(prt_tfl_subgraph *subgraph, int64_t index, prt_tfl_tensor **tensor);

/* PRT_UNDEFINED for a number that stands for no type of ours. */
prt_type prt_tfl_type(unsigned number);

/* The text, with a suffix if a value has that name already. NULL when memory is exhausted. */
const char *prt_tfl_unique_name(prt_tfl_reader *reader, prt_string text);

/* ---- constants.c ---- */

/* Gives the tensor its elements, if the file has any. `bits` is their size there. `shape` has no open axis. */
PRT_MUST_USE prt_status prt_tfl_read_constant(prt_tfl_reader *reader, prt_fb_table message, const prt_shape *shape,
                                              size_t bits, prt_tfl_tensor *tensor);

/* Bytes that are in a table's own field, or past the FlatBuffer, where the field `offset_field` and the next say. */
prt_fb_vector prt_tfl_bytes(prt_fb_table table, unsigned own_field, unsigned offset_field);

/* ---- sparse.c ---- */

/* Checks a sparse constant's indices, and gives it lazy elements. */
PRT_MUST_USE prt_status prt_tfl_read_sparse(prt_builder *builder, prt_fb_table sparsity, prt_fb_vector values,
                                            prt_tensor *constant);

/* ---- ops/tensor_lists.c ---- */

/* Marks the slices around each item that the subgraph sets in a list. They then stand for the list and the index. */
PRT_MUST_USE prt_status prt_tfl_find_list_updates(prt_tfl_subgraph *subgraph);

/* If the operator joins two such slices, makes it set the item instead. */
void prt_tfl_take_list_update(prt_tfl_op *op);

/* ---- subgraphs.c ---- */

enum { PRT_TFL_OPERATOR_INPUTS = 1, PRT_TFL_OPERATOR_OUTPUTS }; /* fields of an operator */

PRT_MUST_USE prt_status prt_tfl_open_subgraph(prt_tfl_reader *reader, int64_t index, prt_tfl_subgraph *subgraph);

/* A subgraph's operators, to look at before it is lowered. There are none if it does not exist. */
prt_fb_vector prt_tfl_operators_of(prt_tfl_reader *reader, int64_t index);

/* Adds the operators to the open graph. The subgraph's inputs have their values. */
PRT_MUST_USE prt_status prt_tfl_lower_subgraph(prt_tfl_subgraph *subgraph);

/* The value in the file's layout of an input, a constant or an output, for which no node is needed. */
PRT_MUST_USE prt_status prt_tfl_port_value(prt_builder *builder, prt_tfl_tensor *tensor, prt_value_id *value);

/* ---- operator_codes.c ---- */

/* Fails with a list of all the unsupported operators in a subgraph and in those that it uses. */
PRT_MUST_USE prt_status prt_tfl_check_support(prt_tfl_reader *reader, int64_t subgraph);

PRT_MUST_USE prt_status prt_tfl_find_code(prt_tfl_reader *reader, prt_fb_table message, const prt_tfl_code **code);
prt_fb_table prt_tfl_options(prt_fb_table message);

#endif
