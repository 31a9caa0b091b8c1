/* The part of Criterion's interface that the tests use, for builds with CRITERION=0. runner.c runs them. */
#ifndef TESTS_SUPPORT_RUNNER_CRITERION_H
#define TESTS_SUPPORT_RUNNER_CRITERION_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A test, or without a body, the settings of a suite. */
typedef struct runner_entry {
    const char *suite, *name;
    void (*body)(void), (*init)(void), (*fini)(void);
    unsigned timeout; /* seconds */
    bool disabled;
    struct runner_entry *next;
} runner_entry;

void runner_add(runner_entry *entry);

/* Each of the two formats has a space put before it, so that it may be left out. */
__attribute__((format(printf, 4, 5))) void runner_fail(const char *file, int line, const char *claim,
                                                       const char *format, ...);
__attribute__((format(printf, 1, 2))) void runner_warn(const char *format, ...);
_Noreturn void runner_end_test(bool is_skipped);

#define RUNNER_ADD(identifier, ...)                                 \
    __attribute__((constructor)) static void add_##identifier(void) \
    {                                                               \
        static runner_entry entry = {__VA_ARGS__};                  \
        runner_add(&entry);                                         \
    }

#define Test(group, test, ...)                                                                      \
    static void group##_##test(void);                                                               \
    RUNNER_ADD(group##_##test, .suite = #group, .name = #test, .body = group##_##test, __VA_ARGS__) \
    static void group##_##test(void)

#define TestSuite(group, ...) RUNNER_ADD(group, .suite = #group, __VA_ARGS__) struct runner_entry

#define cr_expect(claim, ...) ((claim) ? (void)0 : runner_fail(__FILE__, __LINE__, #claim, " " __VA_ARGS__))
#define cr_assert(claim, ...) \
    ((claim) ? (void)0 : (runner_fail(__FILE__, __LINE__, #claim, " " __VA_ARGS__), runner_end_test(false)))

#define cr_assert_fail(...) cr_assert(false, __VA_ARGS__)
#define cr_assert_not(claim, ...) cr_assert(!(claim), __VA_ARGS__)
#define cr_assert_eq(a, b, ...) cr_assert((a) == (b), __VA_ARGS__)
#define cr_assert_neq(a, b, ...) cr_assert((a) != (b), __VA_ARGS__)
#define cr_assert_lt(a, b, ...) cr_assert((a) < (b), __VA_ARGS__)
#define cr_assert_leq(a, b, ...) cr_assert((a) <= (b), __VA_ARGS__)
#define cr_assert_gt(a, b, ...) cr_assert((a) > (b), __VA_ARGS__)
#define cr_assert_geq(a, b, ...) cr_assert((a) >= (b), __VA_ARGS__)
#define cr_assert_null(a, ...) cr_assert((a) == NULL, __VA_ARGS__)
#define cr_assert_not_null(a, ...) cr_assert((a) != NULL, __VA_ARGS__)
#define cr_assert_str_eq(a, b, ...) cr_assert(strcmp(a, b) == 0, __VA_ARGS__)

#define cr_expect_fail(...) cr_expect(false, __VA_ARGS__)
#define cr_expect_not(claim, ...) cr_expect(!(claim), __VA_ARGS__)
#define cr_expect_eq(a, b, ...) cr_expect((a) == (b), __VA_ARGS__)
#define cr_expect_neq(a, b, ...) cr_expect((a) != (b), __VA_ARGS__)
#define cr_expect_lt(a, b, ...) cr_expect((a) < (b), __VA_ARGS__)
#define cr_expect_leq(a, b, ...) cr_expect((a) <= (b), __VA_ARGS__)
#define cr_expect_gt(a, b, ...) cr_expect((a) > (b), __VA_ARGS__)
#define cr_expect_geq(a, b, ...) cr_expect((a) >= (b), __VA_ARGS__)
#define cr_expect_null(a, ...) cr_expect((a) == NULL, __VA_ARGS__)
#define cr_expect_not_null(a, ...) cr_expect((a) != NULL, __VA_ARGS__)
#define cr_expect_str_eq(a, b, ...) cr_expect(strcmp(a, b) == 0, __VA_ARGS__)
#define cr_expect_str_neq(a, b, ...) cr_expect(strcmp(a, b) != 0, __VA_ARGS__)
#define cr_expect_arr_eq(a, b, bytes, ...) cr_expect(memcmp(a, b, bytes) == 0, __VA_ARGS__)
#define cr_expect_arr_neq(a, b, bytes, ...) cr_expect(memcmp(a, b, bytes) != 0, __VA_ARGS__)
#define cr_expect_float_eq(a, b, margin, ...) cr_expect(fabs((double)(a) - (double)(b)) <= (margin), __VA_ARGS__)

#define cr_log_warn(...) runner_warn(" " __VA_ARGS__)
#define cr_skip_test(...) runner_end_test(true)

#endif
