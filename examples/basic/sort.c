#include <accy/accy.h>
#include <stdio.h>

int main(void) {
    float keys[] = {2.5f, -1, 9, 0, 4};
    accy_context *context = NULL;
    accy_error error;
    if (accy_context_create(NULL, &context, &error) || accy_sort(context, ACCY_F32, keys, 5, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("%g %g %g %g %g\n", keys[0], keys[1], keys[2], keys[3], keys[4]);
    accy_context_destroy(context);
}
