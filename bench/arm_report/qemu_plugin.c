/* A plugin for qemu-user that records what one call of prt_context_run executes, and then ends the program.
 *
 *     qemu-aarch64 -plugin libqemu_plugin.so,run=2,blocks=FILE[,trace=FILE] PROGRAM
 *
 * `run` counts the calls from 1. `blocks` gets a line for each basic block: how often it ran, its function or "-", and
 * its instructions in hexadecimal. `trace` gets the blocks' line numbers from 0, in the order in which they ran, as
 * 32-bit words. The program must have one thread. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/* What qemu exports to plugins. Debian 12 packages no header for it. */
typedef void translation_handler(uint64_t plugin, void *translated);
typedef void execution_handler(unsigned core, void *data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, translation_handler *handler);
void qemu_plugin_register_vcpu_tb_exec_cb(void *translated, execution_handler *handler, int flags, void *data);
size_t qemu_plugin_tb_n_insns(const void *translated);
uint64_t qemu_plugin_tb_vaddr(const void *translated);
void *qemu_plugin_tb_get_insn(const void *translated, size_t index);
void *qemu_plugin_insn_haddr(const void *instruction);
uint64_t qemu_plugin_insn_vaddr(const void *instruction);
size_t qemu_plugin_insn_size(const void *instruction);
const char *qemu_plugin_insn_symbol(const void *instruction);

/* qemu 9 refuses version 1, and earlier ones refuse any other. */
#ifndef QEMU_MAJOR_VERSION
#define QEMU_MAJOR_VERSION 7
#endif
EXPORTED int qemu_plugin_version = QEMU_MAJOR_VERSION < 9 ? 1 : 2;

typedef struct block {
    struct block *next;
    const char *function;
    uint64_t address, end_address, count;
    uint32_t number;
    bool is_in_run_function;
    size_t length;
    uint32_t words[];
} block;

static struct {
    FILE *blocks, *trace;
    long runs_left;
    uint64_t run_address, return_address;
    const block *previous;
    block *first, **last;
    uint32_t block_count;
} state = {.runs_left = 1, .last = &state.first};

static void finish(void)
{
    for (const block *each = state.first; each; each = each->next) {
        fprintf(state.blocks, "%llu %s", (unsigned long long)each->count, each->function ? each->function : "-");
        for (size_t index = 0; index < each->length; index++)
            fprintf(state.blocks, " %08x", each->words[index]);
        fputc('\n', state.blocks);
    }
    _exit(fclose(state.blocks) != 0 || (state.trace && fclose(state.trace) != 0));
}

/* The first block of the function that ever runs is its entry, and the block before that ends with the call. */
static void watch_for_run(const block *entered)
{
    if (entered->is_in_run_function && !state.run_address)
        state.run_address = entered->address;
    if (entered->address == state.run_address && --state.runs_left == 0)
        state.return_address = state.previous->end_address;
    state.previous = entered;
}

static void on_execution(unsigned core, void *data)
{
    block *entered = data;

    (void)core;
    if (!state.return_address) {
        watch_for_run(entered);
        return;
    }
    if (entered->address == state.return_address)
        finish();
    if (entered->count++ == 0) {
        entered->number = state.block_count++;
        *state.last = entered;
        state.last = &entered->next;
    }
    if (state.trace)
        fwrite(&entered->number, sizeof entered->number, 1, state.trace);
}

static void on_translation(uint64_t plugin, void *translated)
{
    const size_t length = qemu_plugin_tb_n_insns(translated);
    const char *function = qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(translated, 0));
    block *made = malloc(sizeof *made + length * sizeof *made->words);

    (void)plugin;
    if (!made)
        abort();
    *made = (block){.function = function,
                    .address = qemu_plugin_tb_vaddr(translated),
                    .is_in_run_function = function && strcmp(function, "prt_context_run") == 0,
                    .length = length};
    for (size_t index = 0; index < length; index++) {
        const void *instruction = qemu_plugin_tb_get_insn(translated, index);

        /* Thumb has instructions of two bytes. Near the end of a page, qemu adds those that it has looked ahead at. */
        const size_t size = qemu_plugin_insn_size(instruction) == 2 ? 2 : sizeof *made->words;

        made->words[index] = 0;
        memcpy(&made->words[index], qemu_plugin_insn_haddr(instruction), size);
        made->end_address = qemu_plugin_insn_vaddr(instruction) + size;
    }
    qemu_plugin_register_vcpu_tb_exec_cb(translated, on_execution, 0, made);
}

/* What follows `prefix` in the argument, or NULL. */
static const char *after(const char *prefix, const char *argument)
{
    return strncmp(argument, prefix, strlen(prefix)) == 0 ? argument + strlen(prefix) : NULL;
}

EXPORTED int qemu_plugin_install(uint64_t plugin, const void *emulator, int count, char **arguments)
{
    (void)emulator;
    for (int index = 0; index < count; index++) {
        const char *run = after("run=", arguments[index]), *blocks = after("blocks=", arguments[index]);
        const char *trace = after("trace=", arguments[index]);

        if (run)
            state.runs_left = strtol(run, NULL, 10);
        if (blocks)
            state.blocks = fopen(blocks, "w");
        if (trace && !(state.trace = fopen(trace, "wb")))
            return 1;
    }
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
    return state.blocks ? 0 : 1;
}
