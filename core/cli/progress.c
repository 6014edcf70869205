/*
 * Workloads write to the same terminal, and would mix their lines with a bar at the cursor. So the
 * bar gets the last row, and only the rows above it scroll.
 */
#include "cli/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/clock.h"

#define BAR_WIDTH 30
#define REDRAW_NS (100 * NS_PER_MS)

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define SCROLL_ALL_ROWS SAVE_CURSOR "\033[r" RESTORE_CURSOR
#define SCROLL_ROWS_UP_TO SAVE_CURSOR "\033[1;%ur" RESTORE_CURSOR
#define MAKE_ROOM_BELOW "\033D\033[A"
#define GO_TO_ROW "\033[%uH"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"

/* With 0, the terminal gets all its rows back. */
static void set_row_aside(struct progress_bar *bar, unsigned row)
{
    if (row == bar->row)
        return;
    if (bar->row)
        fputs(SCROLL_ALL_ROWS CLEAR_BELOW, stderr);
    if (row)
        fprintf(stderr, MAKE_ROOM_BELOW SCROLL_ROWS_UP_TO, row - 1);
    bar->row = row;
}

static void draw(struct progress_bar *bar, const struct progress *progress)
{
    unsigned long long seconds = (progress->left_ns + NS_PER_S - 1) / NS_PER_S;
    char cells[BAR_WIDTH + 1] = "", line[128];
    struct winsize size = {0};

    for (int i = 0; i < BAR_WIDTH; i++)
        cells[i] = i < progress->share_done * BAR_WIDTH ? '#' : '.';
    snprintf(line, sizeof(line), "[%s] run %llu, %llu:%02llu left", cells,
             (unsigned long long)progress->runs_done, seconds / 60, seconds % 60);
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    set_row_aside(bar, size.ws_row > 2 && size.ws_col ? size.ws_row : 0);
    if (bar->row)
        fprintf(stderr, SAVE_CURSOR GO_TO_ROW "%.*s" CLEAR_LINE RESTORE_CURSOR, bar->row,
                size.ws_col - 1, line);
    else /* a serial line, which tells no size */
        fprintf(stderr, "%s" CLEAR_LINE "\r", line);
    bar->drawn_at_ns = clock_now_ns();
}

void progress_draw(void *context, const struct progress *progress)
{
    struct progress_bar *bar = context;

    if (progress && clock_now_ns() - bar->drawn_at_ns >= REDRAW_NS) {
        draw(bar, progress);
    } else if (!progress && bar->drawn_at_ns) {
        set_row_aside(bar, 0);
        fputs(CLEAR_LINE, stderr);
    }
    fflush(stderr);
}
