/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Preloaded into slurmctld, it leaves a file named for each of these lists that Lanai walks with an
 * iterator, whose items it then uses without the list's lock. */
#include <dlfcn.h>
#include <string.h>
#include <sys/stat.h>

void *list_iterator_create(void *list)
{
    static const char *const names[] = {"part_list", "license_list", "cluster_license_list"};
    Dl_info caller;
    if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "_lanai.so")) {
        for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
            void **variable = dlsym(RTLD_DEFAULT, names[i]);
            if (variable && *variable == list)
                mknod(names[i], S_IFREG | S_IRUSR, 0);
        }
    }
    return ((typeof(&list_iterator_create))dlsym(RTLD_NEXT, __func__))(list);
}
