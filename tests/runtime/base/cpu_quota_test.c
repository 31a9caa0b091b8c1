/* Reading CPU quotas, from copies of the files that Linux's cgroup documentation describes. */
#include "runtime/base/os.h"
#include "runtime/base/parallel/cpu_quota.h"
#include "tests/bench/shell.h"

TestSuite(cpu_quota, .init = enter_scratch_folder, .fini = leave_scratch_folder);

static void put(const char *path, const char *text)
{
    prt_os_replace_file(path, "", 0, text, strlen(text));
}

Test(cpu_quota, version_2_takes_the_least_of_a_group_and_its_ancestors)
{
    cr_expect_eq(prt_cpu_quota_threads("."), SIZE_MAX);
    put("proc/self/cgroup", "0::/system.slice/camera:1.service\n");
    put("sys/fs/cgroup/system.slice/camera:1.service/cpu.max", "max 100000\n");
    cr_expect_eq(prt_cpu_quota_threads("."), SIZE_MAX);
    put("sys/fs/cgroup/system.slice/cpu.max", "350000 100000\n");
    cr_expect_eq(prt_cpu_quota_threads("."), 3);
    put("sys/fs/cgroup/system.slice/camera:1.service/cpu.max", "20000 10000\n");
    cr_expect_eq(prt_cpu_quota_threads("."), 2);
    put("sys/fs/cgroup/cpu.max", "25000 100000\n");
    cr_expect_eq(prt_cpu_quota_threads("."), 1);
}

Test(cpu_quota, version_1_is_found_where_a_container_sees_only_its_own_group)
{
    put("proc/self/cgroup", "5:cpuset:/other\n4:cpuacct,cpu:/docker/abc\n1:name=systemd:/\n0::/\n");
    put("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000\n");
    put("sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    cr_expect_eq(prt_cpu_quota_threads("."), SIZE_MAX);
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
    cr_expect_eq(prt_cpu_quota_threads("."), 4);
}
