akd-mpisort(1)

# NAME

akd-mpisort - sort a .npy file over the ranks of an MPI job

# SYNOPSIS

*mpirun* [...] *akd-mpisort* [_OPTION_...] _IN.npy_ _OUT.npy_

# DESCRIPTION

Each rank reads its stretch of _IN.npy_ with MPI-IO, sorts on its own machine,
and writes its stretch of _OUT.npy_. Every rank must see both files
at the same paths.

The array is sorted flat, and the result is what *akctl sort* gives. _OUT.npy_
appears whole or not at all, and may be _IN.npy_. A rank needs memory for less
than three times its share.

# OPTIONS

*--descending*
	Largest first. The same on every rank.

*--nan-first*
	NaN and NaT first, and not last. The same on every rank.

*--device* _D_
	Where this rank sorts: *auto*, *local*, *cpu*, *cuda:*_N_, *hip:*_N_ or
	*opencl:*_N_. The default is *$AKD_DEVICE*, or else *auto*.

*--weight* _W_
	Ranks get shares in proportion to their weights. The default is 1.

*--help*, *--version*
	Print, and end.

# ENVIRONMENT

*AKD_THREADS*, *OMP_NUM_THREADS*
	The first of these that is set gives the most threads that a rank uses. The
	default is the cores that it is bound to.

# EXIT STATUS

0 when done, 1 on failure, and 2 on wrong usage. Every rank ends with the same
status, and one of them says why.

# EXAMPLE

A GPU rank that takes eight times as much as a CPU rank:

```
mpirun -n 1 akd-mpisort --device cuda --weight 8 in.npy out.npy \\
     : -n 1 akd-mpisort --device cpu in.npy out.npy
```

# SEE ALSO

*akctl*(1), *akd*(8), *mpirun*(1)
