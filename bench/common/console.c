/* Escaped output, fatal errors and the progress bar. */
#include "bench/common/console.h"

#include "bench/common/text.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 30 };

static const char *program_name = "plumbrt";
static double bar_shown_at; /* 0 while there is no bar */

void console_open(const char *program)
{
    program_name = program;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

int console_close(int status)
{
    clear_progress();
    errno = 0;
    if (fflush(stdout) != 0 || ferror(stdout))
        stop("cannot write to standard output: %s", errno ? strerror(errno) : "the disk is full or the pipe is closed");
    return status;
}

static void print_escaped(FILE *stream, const char *label, const char *format, va_list arguments)
{
    char *text = NULL;

    clear_progress();
    if (label)
        fprintf(stream, "%s: %s", program_name, label);
    if (vasprintf(&text, format, arguments) < 0) {
        fputs("out of memory", stream);
    } else {
        put_text(stream, text, FOR_TERMINAL);
        free(text);
    }
    fputc('\n', stream);
}

void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_escaped(stdout, NULL, format, arguments);
    va_end(arguments);
}

void print_blank_line(void)
{
    print_line("%s", "");
}

void print_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_escaped(stderr, "note: ", format, arguments);
    va_end(arguments);
}

void print_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_escaped(stderr, "warning: ", format, arguments);
    va_end(arguments);
}

void stop(const char *format, ...)
{
    va_list arguments;

    fflush(stdout);
    va_start(arguments, format);
    print_escaped(stderr, "", format, arguments);
    va_end(arguments);
    /* Not exit: a driver's exit handlers may wait for work that is still queued. */
    _exit(EXIT_CANNOT_RUN);
}

void show_progress(const char *activity, size_t done, size_t total)
{
    const double now = clock_seconds();
    if (now - bar_shown_at < 0.1 || !isatty(STDERR_FILENO))
        return;

    const double fraction = done >= total ? 1 : (double)done / (double)total;
    char bar[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < fraction * BAR_WIDTH ? '#' : '-';
    fflush(stdout);
    fprintf(stderr, "\r[%s] %3.0f%% %.40s\033[K", bar, 100 * fraction, activity);
    bar_shown_at = now;
}

void clear_progress(void)
{
    if (bar_shown_at != 0)
        fputs("\r\033[K", stderr);
    bar_shown_at = 0;
}

double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
