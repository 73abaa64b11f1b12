/* Reads a CSV table from memory, a record at a time, and writes what it reads back. */
#ifndef GS_BASE_CSV_H
#define GS_BASE_CSV_H

#include <stddef.h>
#include <stdio.h>

#include "base/status.h"

enum { GS_CSV_MAX_CELLS = 256 };

typedef struct {
    char *next;
    int next_line;
    int hidden_records; /* # comments that look like records, as "#1,64,64" does */
    char separator;     /* comma, semicolon or tab: whichever the first record uses */
    /* The record last read. Its cells are trimmed, and point into the text. */
    int line, count;
    char *cells[GS_CSV_MAX_CELLS];
} gs_csv;

/* `text` has `size` bytes and a final NUL. Reading overwrites it. */
gs_status gs_csv_open(gs_csv *csv, char *text, size_t size);

/* Reads the next record that is neither empty nor a # comment; `count` is 0 at the end. */
gs_status gs_csv_read(gs_csv *csv);

void gs_csv_put_record(FILE *out, const char *const *cells, int count);

#endif
