/* The terminal: a thread that draws with ncurses, and takes keys. */
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wctype.h>

#include "common/render/escape.h"
#include "common/render/utf8.h"
#include "common/try.h"
#include "screen.h"

/* How often it looks for a new size and new samples. A dump is over when a tick brings none. */
#define TICK_MS 50
#define TICKS_BETWEEN_PAGES 20
#define CONTROL(letter) ((letter)&0x1f)

/* ncurses takes those that nobody handles, and never gives them back. */
static const int signals[] = {SIGWINCH, SIGTSTP, SIGINT, SIGTERM};
#define SIGNALS_NOT_LENT 2

struct screen {
    struct top *top;
    locale_t locale;
    FILE *keyboard;
    SCREEN *terminal;
    struct sigaction actions[ARRAY_LENGTH(signals)];
    pthread_t thread;
    atomic_bool is_over;
    struct perfrig_error *error;
};

/* ncurses draws in cells, so the codes of style_add become its attributes. */
static const char *take_code(const char *code)
{
    attr_t attributes = A_NORMAL;
    char *end;

    for (code++; *code != 'm'; code = end) {
        long number = strtol(code + 1, &end, 10);

        attributes |= number == 1 ? A_BOLD : number == 2 ? A_DIM : number == 7 ? A_REVERSE : 0;
        attributes |= number > 30 && number < 38 ? COLOR_PAIR(number - 30) : 0;
    }
    attrset(attributes);
    return code + 1;
}

/* Adds what fits of it, and returns the columns left. */
static size_t put(const char *words, size_t length, size_t room)
{
    size_t fitting = utf8_fit(words, length, room);

    /* As wide characters: ncurses takes bytes by the process's locale, and this is a thread's. */
    for (const char *at = words; at < words + fitting;) {
        wchar_t character = (wchar_t)utf8_next(&at, words + fitting);

        if (!iswprint(character))
            character = L'?';
        addnwstr(&character, 1);
    }
    return fitting < length ? 0 : room - utf8_width(words, length);
}

static void put_lines(const char *text)
{
    for (int line = 1; *text && line < LINES - 1; line++, text++) {
        move(line, 0);
        for (size_t room = COLS; *text != '\n';) {
            size_t length = strcspn(text, "\033\n");

            room = put(text, length, room);
            text = text[length] == '\033' ? take_code(text + length) : text + length;
        }
    }
}

static void put_title(struct buffer *left, struct buffer *right)
{
    LOCAL_BUFFER(safe);

    escape_terminal(&safe, buffer_text(left));
    attrset(A_REVERSE | A_BOLD);
    mvhline(0, 0, ' ', COLS);
    move(0, 1);
    put(buffer_text(&safe), safe.length, COLS - 1);
    attrset(A_REVERSE);
    if (right->length + 14 < (size_t)COLS)
        mvprintw(0, COLS - 1 - (int)right->length, "%s ", buffer_text(right));
    attrset(A_NORMAL);
}

static void put_keys(const struct top *top)
{
    const struct {
        const char *key, *action;
        bool is_on, is_offered;
    } keys[] = {
        {"q", "quit", false, true},
        {"s", "symbols", top->view == PROFILE_BY_SYMBOL, true},
        {"l", "libraries", top->view == PROFILE_BY_LIBRARY, true},
        {"t", "threads", top->view == PROFILE_BY_THREAD, true},
        {"c", "callers", top->shows_callers, top->chosen != NULL},
        {"a", "add up", top->accumulates, top->is_live},
        {"f", "freeze", top->is_frozen, top->is_live},
        {"o", "by total", top->by_total, top->has_stacks},
        {"e", "next event", false, top->event_count > 1},
    };
    size_t room = COLS - 1;

    move(LINES - 1, 0);
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        size_t width = strlen(keys[i].action) + 4;

        if (!keys[i].is_offered || width > room)
            continue;
        attrset(keys[i].is_on ? A_REVERSE | A_BOLD : A_BOLD);
        printw(" %s ", keys[i].key);
        attrset(keys[i].is_on ? A_REVERSE : A_DIM);
        printw("%s ", keys[i].action);
        room -= width;
    }
    attrset(A_NORMAL);
}

static struct perfrig_error *draw(struct top *top)
{
    struct canvas canvas = {
        .output = {.use_colour = top->uses_colour, .columns = COLS},
        .lines = LINES > 2 ? LINES - 2 : 1,
        .has_blocks = !strcmp(nl_langinfo(CODESET), "UTF-8"),
    };
    LOCAL_BUFFER(text);
    LOCAL_BUFFER(left);
    LOCAL_BUFFER(right);

    TRY(view_draw(top, &canvas, &text));
    view_add_title(top, &left, &right);
    TRY_ALLOC(top->host, !left.failed && !right.failed);
    erase();
    put_title(&left, &right);
    put_lines(buffer_text(&text));
    put_keys(top);
    return NULL;
}

static void scroll_by(struct top *top, long rows)
{
    size_t *row = top->shows_callers ? &top->first_caller : &top->chosen_row;

    top->chosen = top->shows_callers ? top->chosen : NULL;
    *row = rows < 0 && (size_t)-rows > *row ? 0 : *row + rows;
}

static void show_view(struct top *top, enum profile_by view)
{
    top->view = view;
    top->chosen_row = 0;
    top->chosen = NULL;
    top->shows_callers = false;
}

static void show_callers(struct top *top, bool is_on)
{
    top->shows_callers = is_on;
    top->first_caller = 0;
}

static void take_key(struct top *top, int key)
{
    if (key == 's' || key == 'l' || key == 't')
        show_view(top, key == 's'   ? PROFILE_BY_SYMBOL
                       : key == 'l' ? PROFILE_BY_LIBRARY
                                    : PROFILE_BY_THREAD);
    else if (key == 'a')
        top->accumulates = !top->accumulates;
    else if (key == 'f' || key == ' ')
        top->is_frozen = top->is_live && !top->is_frozen;
    else if (key == 'o')
        top->by_total = !top->by_total;
    else if (key == 'e' || key == '\t')
        top->event++;
    else if (key == KEY_DOWN || key == KEY_UP)
        scroll_by(top, key == KEY_DOWN ? 1 : -1);
    else if (key == KEY_NPAGE || key == KEY_PPAGE)
        scroll_by(top, key == KEY_NPAGE ? (long)top->page_rows : -(long)top->page_rows);
    else if (key == KEY_HOME || key == KEY_END)
        scroll_by(top, key == KEY_HOME ? -INT32_MAX : INT32_MAX);
    else if (key == 'c' || key == '\n' || key == '\r' || key == '\033')
        show_callers(top, key != '\033' && !top->shows_callers);
}

/* Keys arrive raw, so that Ctrl-C also ends the view of a file. False when the user has quit. */
static bool take_keys(struct screen *screen, bool *is_stale)
{
    struct pollfd keyboard = {.fd = fileno(screen->keyboard), .events = POLLIN};

    if (poll(&keyboard, 1, TICK_MS) > 0 && (keyboard.revents & (POLLHUP | POLLERR | POLLNVAL)))
        return false;
    for (int key; (key = getch()) != ERR; *is_stale = true) {
        if (key == 'q' || key == 'Q' || key == CONTROL('c'))
            return false;
        if (key == CONTROL('z')) {
            endwin();
            kill(0, SIGTSTP);
            poll(NULL, 0, TICK_MS); /* another thread takes the signal, and stops this one */
        }
        pthread_mutex_lock(&screen->top->lock);
        take_key(screen->top, key);
        pthread_mutex_unlock(&screen->top->lock);
    }
    return true;
}

static bool take_size(void)
{
    struct winsize size;

    return !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && is_term_resized(size.ws_row, size.ws_col) &&
           resizeterm(size.ws_row, size.ws_col) == OK;
}

static void *serve(void *self)
{
    struct screen *screen = self;
    struct top *top = screen->top;
    uint64_t drawn = 0, seen = 0;
    bool is_stale = true, goes_on = true;

    uselocale(screen->locale);
    for (unsigned ticks = 0; goes_on && !screen->is_over; ticks++) {
        pthread_mutex_lock(&top->lock);
        is_stale |= top->changes != drawn && (top->changes == seen || ticks >= TICKS_BETWEEN_PAGES);
        seen = top->changes;
        if (is_stale) {
            screen->error = draw(top);
            drawn = seen;
            ticks = 0;
        }
        pthread_mutex_unlock(&top->lock);
        if (is_stale) {
            redrawwin(stdscr); /* the workload may have written over it */
            refresh();
        }
        is_stale = take_size();
        goes_on = !screen->error && take_keys(screen, &is_stale);
    }
    endwin();
    screen->is_over = true;
    if (!goes_on)
        top->host->command(top->host, PERFRIG_COMMAND_STOP);
    uselocale(LC_GLOBAL_LOCALE);
    return NULL;
}

static void release(struct screen *screen)
{
    if (screen->terminal) {
        for (size_t i = SIGNALS_NOT_LENT; i < ARRAY_LENGTH(signals); i++)
            sigaction(signals[i], &screen->actions[i], NULL);
        delscreen(screen->terminal);
    }
    if (screen->keyboard)
        fclose(screen->keyboard);
    if (screen->locale)
        freelocale(screen->locale);
    free(screen);
}

static bool start_curses(struct screen *screen)
{
    locale_t before = uselocale(screen->locale);

    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++)
        sigaction(signals[i], NULL, &screen->actions[i]);
    screen->terminal = newterm(NULL, stdout, screen->keyboard);
    for (size_t i = 0; i < SIGNALS_NOT_LENT; i++)
        sigaction(signals[i], &screen->actions[i], NULL);
    uselocale(before);
    if (!screen->terminal)
        return false;
    raw();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(TICK_MS);
    if (start_color() == OK && use_default_colors() == OK)
        for (short colour = COLOR_RED; colour <= COLOR_WHITE; colour++)
            init_pair(colour, colour, -1);
    return true;
}

static struct perfrig_error *start(struct screen *screen)
{
    const struct perfrig_host *host = screen->top->host;
    const char *terminal = getenv("TERM"), *device = ttyname(STDOUT_FILENO);
    sigset_t all, before;

    if (!(screen->locale = newlocale(LC_CTYPE_MASK, "", NULL)))
        TRY_ALLOC(host, screen->locale = newlocale(LC_CTYPE_MASK, "C", NULL));
    /* Standard input may be a recording, or the workload's. */
    if (!device ||
        !((screen->keyboard = fopen("/dev/tty", "re")) || (screen->keyboard = fopen(device, "re"))))
        return host->error(host, PERFRIG_SYSTEM_ERROR, "run it with a terminal as standard output",
                           "cannot open the terminal: %s", strerror(errno));
    if (!start_curses(screen))
        return host->error(host, PERFRIG_BAD_INPUT, "set TERM, or pipe the output for plain pages",
                           "unknown kind of terminal: %s", terminal ? terminal : "TERM is not set");
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int code = pthread_create(&screen->thread, NULL, serve, screen);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!code)
        return NULL;
    endwin();
    return host->error(host, PERFRIG_SYSTEM_ERROR, NULL, "cannot start a thread: %s",
                       strerror(code));
}

struct perfrig_error *screen_open(struct top *top, struct screen **opened)
{
    struct screen *screen = calloc(1, sizeof(*screen));

    TRY_ALLOC(top->host, screen);
    screen->top = top;

    struct perfrig_error *error = start(screen);
    if (error)
        release(screen);
    else
        *opened = screen;
    return error;
}

void screen_wait(const struct screen *screen, const sigset_t *mask)
{
    const struct timespec tick = {.tv_nsec = TICK_MS * 1000000L};

    while (!screen->is_over && !ppoll(NULL, 0, &tick, mask))
        continue;
}

struct perfrig_error *screen_close(struct screen *screen)
{
    screen->is_over = true;
    pthread_join(screen->thread, NULL);

    struct perfrig_error *error = screen->error;
    release(screen);
    return error;
}
