/* UTF-16, which spreadsheets save as "Unicode text" and PowerShell writes by default. */
#ifndef GS_BASE_UTF16_H
#define GS_BASE_UTF16_H

#include <stdint.h>

#include "base/status.h"

/* If `*text`, from malloc, starts with UTF-16's byte-order mark, replaces it with the same in UTF-8
 * and a final NUL. Half a surrogate pair becomes U+FFFD. */
gs_status gs_utf16_decode(char **text, int64_t *size);

#endif
