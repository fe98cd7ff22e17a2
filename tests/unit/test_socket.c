/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <errno.h>
#include <sys/resource.h>

#include "service/socket.h"
#include "tests/unit/unit.h"

static void a_call_that_gets_no_socket_says_why(void)
{
    g_autoptr(GError) error = nullptr;
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max});
    g_autofree char *reply = socket_call_host(&(struct realm){}, "127.0.0.1", 1, 0, "{}", &error);
    setrlimit(RLIMIT_NOFILE, &before);
    CU_ASSERT_FATAL(!reply && g_error_matches(error, LANAI_ERROR, SOCKET_UNREACHED));
    EXPECT(g_str_equal(error->message, g_strerror(EMFILE)), "it says: %s", error->message);
}

CU_TestInfo socket_tests[] = {TEST(a_call_that_gets_no_socket_says_why), CU_TEST_INFO_NULL};
