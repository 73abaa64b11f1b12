/* Variables that free themselves, so that a function can return at its first failure. */
#ifndef GS_BASE_SCOPED_H
#define GS_BASE_SCOPED_H

/*
 * Declares a variable that TYPE_free frees when it goes out of scope, as in
 * `GS_SCOPED(gs_strlist) lines = {0};`. The variable must be initialised.
 */
#define GS_SCOPED(type) __attribute__((cleanup(type##_free))) type

#endif
