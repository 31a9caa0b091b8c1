/* What the tools say, and how they end. Every line is escaped, so a name from a model cannot steer the terminal. */
#ifndef BENCH_COMMON_CONSOLE_H
#define BENCH_COMMON_CONSOLE_H

#include "runtime/base/error.h"

enum { EXIT_FINE = 0, EXIT_DISAGREES = 1, EXIT_CANNOT_RUN = 2 };

/* Names the program in messages, and makes a closed pipe or a file size limit an error to report. */
void console_open(const char *program);

/* Returns `status` once standard output has been written in full, and stops otherwise. */
int console_close(int status);

/* One line of results on standard output. The format holds no line break. */
void print_line(const char *format, ...) PRT_PRINTF(1);
void print_blank_line(void);

/* One line on standard error. */
void print_note(const char *format, ...) PRT_PRINTF(1);
void print_warning(const char *format, ...) PRT_PRINTF(1);

/* Gives the cause on standard error and exits with EXIT_CANNOT_RUN. */
_Noreturn void stop(const char *format, ...) PRT_PRINTF(1);

static inline void stop_on_failure(prt_status status, const prt_error *error)
{
    if (status != PRT_OK)
        stop("%s", error->message);
}

/* Shows a bar on standard error if that is a terminal. Any other output removes it. */
void show_progress(const char *activity, size_t done, size_t total);
void clear_progress(void);

/* Seconds on a clock that never goes back. */
double clock_seconds(void);

#endif
