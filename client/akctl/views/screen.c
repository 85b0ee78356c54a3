#include "screen.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "clock.h"
#include "report.h"
#include "width.h"

#define CLEAR_SCREEN "\033[H\033[J"

enum {
    FRAME_BYTES = 1 << 16 /* a frame goes out in one write, so that it does not flicker */
};

static struct termios usual_mode;
static volatile sig_atomic_t has_keys;

bool screen_is_possible(void) {
    const char *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

/* ---- The keyboard ---- */

/* Linux stops a process in the background that reads its terminal, or changes its mode. */
static void take_keys(void) {
    if (has_keys || tcgetpgrp(STDIN_FILENO) != getpgrp() ||
        tcgetattr(STDIN_FILENO, &usual_mode) != 0)
        return;
    struct termios mode = usual_mode;
    mode.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    mode.c_cc[VMIN] = 1;
    mode.c_cc[VTIME] = 0;
    has_keys = true;
    tcsetattr(STDIN_FILENO, TCSANOW, &mode);
}

static void release_keys(void) {
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &usual_mode);
    has_keys = false;
}

/* Lets the signal end or suspend akctl. */
static void on_leaving(int number) {
    int saved_errno = errno;
    struct sigaction own;
    release_keys();
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &own);
    raise(number);
    sigaction(number, &own, NULL);
    errno = saved_errno;
}

/* It only ends the wait. */
static void on_resize(int number) {
    (void)number;
}

void screen_open(void) {
    static char frame[FRAME_BYTES];
    setvbuf(stdout, frame, _IOFBF, sizeof frame);
    atexit(release_keys);
    at_quick_exit(release_keys);
    static const int leaving[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
    struct sigaction leave = {.sa_handler = on_leaving, .sa_flags = SA_NODEFER | SA_RESTART};
    for (size_t at = 0; at < COUNT_OF(leaving); at++) {
        struct sigaction before;
        if (sigaction(leaving[at], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(leaving[at], &leave, NULL);
    }
    signal(SIGWINCH, on_resize);
    take_keys();
}

bool screen_wait(int64_t ns) {
    take_keys();
    struct timespec pause = timespec_of(ns);
    struct pollfd keyboard = {has_keys ? STDIN_FILENO : -1, POLLIN, 0};
    char key = 0;
    if (ppoll(&keyboard, 1, &pause, NULL) > 0 && read(STDIN_FILENO, &key, 1) <= 0)
        return false;
    return tolower((unsigned char)key) != 'q';
}

/* ---- Frames ---- */

static struct winsize measure(void) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size;
}

size_t screen_lines(void) {
    size_t lines = measure().ws_row;
    return lines ? lines : SIZE_MAX;
}

bool screen_show(const char *text) {
    int columns = measure().ws_col;
    fputs(CLEAR_SCREEN, stdout);
    /* The last line is the cursor's. */
    for (size_t lines = screen_lines(); *text && lines > 1; lines--) {
        size_t length = strcspn(text, "\n");
        print_cut(stdout, text, length, columns ? columns : INT32_MAX);
        putchar('\n');
        text += length + (text[length] == '\n');
    }
    return fflush(stdout) == 0;
}
