/* host PLUGIN PLUGIN: sorts with two plugins in turn, each with a static copy of accy. */
#include "plugin.h"

#include <dlfcn.h>
#include <stdio.h>

enum { KEYS = 20011, STEP = 7919 }; /* both prime */

static const char *sort_with(const struct plugin *plugin) {
    static int32_t keys[KEYS];
    for (int i = 0; i < KEYS; i++)
        keys[i] = i * STEP % KEYS;
    const char *failure = plugin->sort(keys, KEYS);
    for (int i = 0; !failure && i < KEYS; i++)
        failure = keys[i] == i ? NULL : "the keys are out of order";
    return failure;
}

static const char *check(char *const *paths) {
    const struct plugin *plugins[2];
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(paths[i], RTLD_NOW | RTLD_GLOBAL);
        plugins[i] = library ? dlsym(library, "plugin") : NULL;
        if (!plugins[i])
            return "a plugin does not load";
    }
    const char *failure = plugins[0]->version == plugins[1]->version ? "the plugins share one accy" : NULL;
    for (int turn = 0; !failure && turn < 4; turn++)
        failure = sort_with(plugins[turn % 2]);
    return failure;
}

int main(int argc, char **argv) {
    const char *failure = argc == 3 ? check(argv + 1) : "usage: host PLUGIN PLUGIN";
    if (failure)
        fprintf(stderr, "%s\n", failure);
    return failure != NULL;
}
