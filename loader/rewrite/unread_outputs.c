/* Exporters name outputs that nothing reads, and that only the reference kernels compute. */
#include "loader/rewrite/rewrites.h"

prt_status prt_drop_unread_outputs(prt_editor *editor, const prt_node *anchor)
{
    /* Output 0 of these is the same with the others and without. */
    const bool can_drop =
        prt_node_is(anchor, "Dropout") || prt_node_is(anchor, "MaxPool") || prt_node_is(anchor, "LayerNormalization");

    return can_drop ? prt_keep_first_output(editor, anchor, "unread outputs") : PRT_OK;
}
