/* A faulty rewrite is caught as soon as its pass ends. */
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loader/rewrite/rewrites.h"
#include "tests/support/run.h"

static test_model *model;
static test_run *run;
static prt_editor editor;

static void begin_editing(void)
{
    const prt_options options = options_for(PRT_BACKEND_REF);

    model = model_from_text("input x float32[2]; input z float32[2]; a = Add(x, z); y = Relu(a); output y");
    run = must_run(model, &options);
    cr_assert_eq(prt_editor_begin(&editor, run->plan, &run->model->graph, NULL), PRT_OK);
    cr_assert_eq(prt_verify_editor(&editor, NULL), PRT_OK);
}

static void end_editing(void)
{
    prt_editor_end(&editor);
    free_test_run(run);
    free_test_model(model);
}

TestSuite(rewrite_verifier, .init = begin_editing, .fini = end_editing);

static void expect_fault(const char *fragment)
{
    prt_error error = {0};

    cr_expect_eq(prt_verify_editor(&editor, &error), PRT_INVALID_MODEL);
    cr_expect_not_null(strstr(error.message, fragment), "\"%s\" lacks \"%s\"", error.message, fragment);
}

/* Fuses the Add and the Relu into a node that forgets the Add's second input. */
static prt_status drop_an_operand(prt_editor *edited, const prt_node *anchor)
{
    if (!prt_node_is(anchor, "Relu"))
        return PRT_OK;

    const prt_node *sum = prt_private_producer(edited, anchor->inputs[0]);
    prt_node proposal = *anchor;
    proposal.inputs = sum->inputs;
    proposal.rewrite = "test";
    return prt_replace(edited, &proposal, (const prt_node *[]){sum, anchor}, 2);
}

Test(rewrite_verifier, a_node_is_removed_while_it_is_read)
{
    prt_remove_node(&editor, editor.entries[0].node);
    expect_fault("node \"y\" (Relu): it reads \"a\", which nothing before it defines");
}

Test(rewrite_verifier, a_fused_node_drops_an_operand)
{
    cr_assert_eq(drop_an_operand(&editor, editor.entries[1].node), PRT_OK);
    expect_fault("node \"y\" (Relu): part \"a\" (Add): it reads \"z\"");
}

Test(rewrite_verifier, the_editors_counts_are_wrong)
{
    prt_editor_value *a = &editor.values[editor.entries[0].node->outputs[0]];

    a->readers++;
    expect_fault("counts 2 readers of \"a\", but there are 1");
    a->readers--;
    a->producer = PRT_NO_PRODUCER;
    expect_fault("the wrong producer for \"a\"");
}

Test(rewrite_verifier, a_faulty_pass_aborts_and_is_named)
{
    char message[256] = "";
    int ends[2], status = 0;

    if (!PRT_ASSERTIONS_ARE_ON)
        cr_skip_test("this build has no assertions");
    cr_assert_eq(pipe(ends), 0);

    const pid_t child = fork();
    cr_assert_geq(child, 0);
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        dup2(ends[1], STDERR_FILENO);
        _exit(prt_run_pass(&editor, drop_an_operand, "drop_an_operand") == PRT_OK ? 0 : 1);
    }
    close(ends[1]);
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_expect(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    cr_expect_gt(read(ends[0], message, sizeof message - 1), 0);
    cr_expect_not_null(strstr(message, "after drop_an_operand: node \"y\" (Relu): part \"a\" (Add)"), "%s", message);
    close(ends[0]);
}
