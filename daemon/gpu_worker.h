/* What akd does as its own child (see workers/child.h). Each returns an exit status. */
#ifndef AKD_GPU_WORKER_H
#define AKD_GPU_WORKER_H

/* Reports a driver's devices. */
int gpu_worker_discover(const char *driver);
/* Serves jobs on one device, "cuda:0", until akd closes the socket or dies. */
int gpu_worker_serve(const char *device);
/* For users' own code. It takes "THREADS,SECONDS,DEVICE": the CPU's threads, and the longest that
 * compiling may take. */
int gpu_worker_serve_user(const char *settings);
/* Tunes one device, and reports what it chose. */
int gpu_worker_tune(const char *device);

#endif
