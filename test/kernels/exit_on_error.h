/* For the kernels' tests and benchmarks: CHECK ends the program unless its call returns 0. */
#ifndef GS_TEST_EXIT_ON_ERROR_H
#define GS_TEST_EXIT_ON_ERROR_H

#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        int check_code = (int)(call);                                                              \
        if (check_code != 0) {                                                                     \
            fprintf(stderr, "%s:%d: %s failed with %d\n", __FILE__, __LINE__, #call, check_code);  \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

#endif
