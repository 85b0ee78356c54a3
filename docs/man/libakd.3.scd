libakd(3)

# NAME

libakd - sort, top-k and reduce on this machine's GPUs and CPU threads

# SYNOPSIS

```
#include <akd.h>

akd_status akd_connect(const akd_options *options, akd_client **client);
akd_status akd_sort(akd_client *client, const akd_sort_args *args);
akd_status akd_topk(akd_client *client, const akd_topk_args *args);
akd_status akd_reduce(akd_client *client, const akd_reduce_args *args);
akd_status akd_set_threads(akd_client *client, int threads);
const char *akd_last_error(void);
void akd_close(akd_client *client);
```

Build with *pkg-config --cflags --libs akd*.

# DESCRIPTION

A job runs on the calling process's threads or in *akd*(8), which is started if
need be, and gives the same bits wherever it runs. In an argument struct, set
_size_ to the struct's size; every other field's zero is its default.

Each operation also has a form, such as *akd_submit_sort*(), that runs in the
background. End such a job with *akd_wait*() or *akd_cancel*(). An event loop
learns which have ended from *akd_watch*() and *akd_next_ended*(). Memory from
*akd_alloc*() reaches the daemon with no copy.

A large job starts threads, which take no signals and end when idle. *threads* in
_akd_options_, or *akd_set_threads*(), limits them.

The library never prints or aborts. Threads may share a client, and a child may
go on using it after *fork*(2).

# RETURN VALUE

*AKD_OK*, or a status for which *akd_last_error*() gives a sentence.

# ENVIRONMENT

*AKD_DEVICE*
	The device for jobs that name none.

*AKD_SOCKET*
	Use this daemon, and start none.

*AKD_AUTOSTART*
	If 0, never start a daemon.

*AKD_THREADS*, *OMP_NUM_THREADS*
	The first of these that is set gives the most threads that a job in this
	process may use. With 1, the library starts none.

*AKD_WEIGHT*
	This process's share of a busy device, from 1 to 10000. The default is 100.

# FILES

_/usr/share/doc/akd/docs/c-api.md_
	Every function.

_/usr/share/doc/akd/examples/_
	Whole programs.

# SEE ALSO

*akctl*(1), *akd*(8)
