/* The one reader of the text files that users write: cases, tuning, interconnects and prologues. */
#ifndef GS_BASE_TEXT_FILE_H
#define GS_BASE_TEXT_FILE_H

#include "base/status.h"

/*
 * Reads all of `path`, which may be a pipe, and decodes it with gs_text_decode. A failure names the
 * file, and leaves `*text` NULL. The caller frees `*text`.
 */
gs_status gs_text_file_read(const char *path, char **text);

/*
 * Turns the `size` bytes of `*text`, which is from malloc and has room for one more, into a string.
 * UTF-16 with a byte-order mark becomes UTF-8, byte-order marks are removed, and every line ends in
 * LF. Other bytes stay as they are, since a comment may be in any encoding. Fails for data that is
 * not text.
 */
gs_status gs_text_decode(char **text, size_t size);

#endif
