// Runs a command as systemd's `SystemCallFilter=~@resources` would: any of these calls kills it.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KILL_ON(call)                                      \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), \
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

int main(int argc, char **argv) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        KILL_ON(ioprio_set),
        KILL_ON(mbind),
        KILL_ON(migrate_pages),
        KILL_ON(move_pages),
        KILL_ON(sched_setaffinity),
        KILL_ON(sched_setattr),
        KILL_ON(sched_setparam),
        KILL_ON(sched_setscheduler),
        KILL_ON(set_mempolicy),
        KILL_ON(set_mempolicy_home_node),
        KILL_ON(setpriority),
        KILL_ON(setrlimit),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};

    if (argc < 2) {
        fputs("usage: hardened COMMAND...\n", stderr);
        return 2;
    }
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
        prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &program) == 0) {
        execvp(argv[1], argv + 1);
    }
    perror("hardened");
    return 2;
}
