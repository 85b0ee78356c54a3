/* A child must run the daemon's own version of akd's libraries, though an upgrade has since
 * replaced or removed their files. So the daemon holds them open, and a child preloads them. */
#ifndef AKD_OWN_LIBRARIES_H
#define AKD_OWN_LIBRARIES_H

/* In the daemon, once, as it starts. */
void own_libraries_hold(void);

/* What to append to a child's LD_PRELOAD. */
const char *own_libraries_preload(void);

/* In a child: takes that off again, so that a compiler which it runs does not load them. */
void own_libraries_end_preload(void);

#endif
