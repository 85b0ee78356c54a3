akd(8)

# NAME

akd - serve sort, top-k and reduce jobs on this machine's GPUs and CPU threads

# SYNOPSIS

*akd* [*--socket* _path_] [*--config* _file_] [*--threads* _n_]
\[*--idle-exit* _seconds_] [*--detach*]

# DESCRIPTION

akd owns the machine's devices, and shares them fairly between the programs that
use *libakd*(3), *akctl*(1) or the Python package. Those start an akd of their
own when they need one and find none, so most people never run it.

It runs in the foreground, and logs to standard error: each start and exit with
its cause, and each refusal or failed job. *akctl metrics* counts them.

If its socket is removed, it makes another. If a second akd has taken the path
by then, it gives that one its named arrays, and exits.

# OPTIONS

*--socket* _path_
	Where to listen. The default is *AKD_SOCKET*, or else the user's own socket.

*--config* _file_
	Quotas and weights. The default is _~/.config/akd.conf_, if it exists.

*--threads* _n_
	CPU threads. The default is all that the affinity mask and cgroup allow.

*--idle-exit* _seconds_
	Stop after so long with no client and no named array.

*--detach*
	Go into the background once ready, and log beside the socket.

# SIGNALS

*SIGTERM*, *SIGINT*
	Give running jobs five seconds, and exit, as *akctl stop* does. A second
	signal ends the wait.

*SIGHUP*
	Carry on, and open the log again if it is a file of akd's own.

# ENVIRONMENT

*CUDA_VISIBLE_DEVICES*, *HIP_VISIBLE_DEVICES*, *ROCR_VISIBLE_DEVICES*
	In akd's environment, the only cards that it uses. In a client's, the cards
	of those that the client has, and their numbers.

*AKD_ISA*
	*baseline*, *avx2* or *avx512*: the highest instruction set that *cpu* uses.

# FILES

_/run/akd/akd.sock_
	The system's socket, for members of the group *akd*. Turn it on with
	*systemctl enable --now akd.socket*.

_/etc/akd.conf_
	The system unit's configuration.

_SOCKET.log_, _SOCKET.log.1_
	The log, with *--detach*. Each daemon adds to the first, which moves to the
	second at 512 KiB.

_/usr/share/doc/akd/docs/daemon.md_
	The settings, and how akd routes, shares and recovers.

# EXIT STATUS

0 after a clean stop, 1 after a failure, and 2 for wrong usage.

# SEE ALSO

*akctl*(1), *libakd*(3)
