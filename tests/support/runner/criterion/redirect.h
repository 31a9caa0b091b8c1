/* See criterion.h. Nothing is redirected, because the tests do that only to hide a driver's messages. */
#ifndef TESTS_SUPPORT_RUNNER_REDIRECT_H
#define TESTS_SUPPORT_RUNNER_REDIRECT_H

#define cr_redirect_stderr() ((void)0)

#endif
