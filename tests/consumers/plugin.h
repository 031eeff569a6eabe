#ifndef PLUGIN_H
#define PLUGIN_H

#include <stdint.h>

/* Each plugin exports one, named `plugin`. */
struct plugin {
    const char *(*sort)(int32_t *keys, uint64_t n); /* gives NULL or the cause of a failure */
    const char *(*version)(void);
};

#endif
