/* A file that is replaced whole, or not at all. Each function that gives false has set errno. */
#ifndef ACCY_REPLACE_H
#define ACCY_REPLACE_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

struct replacement {
    FILE *stream;
    char path[PATH_MAX];      /* as resolve_path gives it */
    char temporary[PATH_MAX]; /* empty while there is no such file */
};

/* Gives an absolute path that is not a symbolic link. Unlike realpath, this allows for a file that does not
 * exist yet, even at the end of a link. */
bool resolve_path(const char *name, char resolved[PATH_MAX]);

/* Opens a temporary file beside the named one, with its owner and mode if it exists. */
bool replacement_open(struct replacement *file, const char *name);
/* False unless all that was written has reached the disk. */
bool replacement_close(struct replacement *file);
/* Puts a closed replacement in place. */
bool replacement_commit(struct replacement *file);
/* Ends every replacement: removes what was not committed. */
void replacement_discard(struct replacement *file);

#endif
