#include "base/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

/* Names the file `name` in the folder of `path`. The result may be `path` itself. */
static bool beside(const char *path, const char *name, char *result) {
    const char *slash = strrchr(path, '/');
    size_t folder = slash && *name != '/' ? (size_t)(slash + 1 - path) : 0, size = strlen(name) + 1;
    if (folder + size > PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memmove(result, path, folder);
    memcpy(result + folder, name, size);
    return true;
}

bool resolve_path(const char *name, char resolved[PATH_MAX]) {
    char path[PATH_MAX], part[PATH_MAX];
    if (!beside("", name, path))
        return false;
    for (ssize_t length = 0, links = 0; (length = readlink(path, part, sizeof part - 1)) > 0; links++) {
        part[length] = '\0';
        errno = ELOOP;
        if (links == MAX_LINKS || !beside(path, part, path))
            return false;
    }
    if (!beside(path, ".", part) || !realpath(part, resolved) || strlen(resolved) + 2 > PATH_MAX)
        return false;
    memcpy(resolved + strlen(resolved), "/", 2);
    const char *slash = strrchr(path, '/');
    return beside(resolved, slash ? slash + 1 : path, resolved);
}

/* Not mkstemp: its file is private, and to learn the umask is to change it under the host's threads. */
static int create_temporary(struct replacement *file, mode_t mode) {
    char name[64], temporary[PATH_MAX];
    for (unsigned attempt = 0;; attempt++) {
        (void)snprintf(name, sizeof name, ".accy-%ld-%u", (long)getpid(), attempt);
        if (!beside(file->path, name, temporary))
            return -1;
        int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (descriptor >= 0)
            memcpy(file->temporary, temporary, sizeof temporary);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
}

bool replacement_open(struct replacement *file, const char *name) {
    struct stat old;
    bool exists = !stat(name, &old);
    *file = (struct replacement){0};
    if ((exists ? access(name, W_OK) : errno != ENOENT) || !resolve_path(name, file->path))
        return false;
    int descriptor = create_temporary(file, exists ? 0600 : 0666);
    if (descriptor < 0)
        return false;
    /* Not every user may give a file away, and not every file system has modes. */
    if (exists && fchown(descriptor, old.st_uid, old.st_gid))
        errno = 0;
    if (exists)
        (void)fchmod(descriptor, old.st_mode & 0777);
    if (!(file->stream = fdopen(descriptor, "w")))
        (void)close(descriptor);
    return file->stream;
}

bool replacement_close(struct replacement *file) {
    FILE *stream = file->stream;
    if (fflush(stream) || ferror(stream) || (fsync(fileno(stream)) && errno != EINVAL))
        return false;
    file->stream = NULL;
    return !fclose(stream);
}

bool replacement_commit(struct replacement *file) {
    if (rename(file->temporary, file->path))
        return false;
    *file->temporary = '\0';
    return true;
}

void replacement_discard(struct replacement *file) {
    if (file->stream)
        (void)fclose(file->stream);
    if (*file->temporary)
        (void)unlink(file->temporary);
    file->stream = NULL;
    *file->temporary = '\0';
}
