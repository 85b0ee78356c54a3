akctl(1)

# NAME

akctl - sort, top-k and reduce files with akd, and control the daemon

# SYNOPSIS

*akctl* _command_ [_option_...] [_argument_...]

*akctl* [_command_] *--help*

*akctl --version*

# DESCRIPTION

akctl runs akd's operations on this machine's GPUs and CPU threads. The input is
a .npy file, raw binary, values one a line, or columns of a CSV or TSV file,
perhaps in gzip. With no _file_, or with *-*, it is standard input. The daemon starts by itself
when a job needs it.

An option that would be ignored is wrong usage, and so is one that is given
twice with different values, but for *-c*, *-f* and *--by*.

# OPERATIONS

Ties keep their input order, and NaN goes last. From text to text, *sort* and
*topk* give the title, the header and whole rows, unchanged. *sort* and *topk*
take an input of any size, and so does *reduce*, but for its statistics and
groups.

*sort* [_file_] [*-r*|*--descending*] [*--nan-first*] [*--memory* _size_]
	Sort numbers, dates, words, or the rows of a table. What does not fit _size_,
	such as 500M or 2G, is sorted in runs in TMPDIR. By default that is half of
	what the machine, the cgroup and the resource limits allow.

*argsort* [_file_] [*--descending*] [*--nan-first*] [*--index-type* _type_]
	Give the indices, from 0, that would sort the input.

*topk* [_file_] *-k*|*--count* _k_ [*--smallest*] [*--nan-first*] [*--indices* _out_]
	Give the _k_ largest, best first. *--reverse* puts the best last, and
	*--unsorted* keeps the input's order. *--indices -* prints the indices in
	place of the values.

*reduce* _reduction_ [_file_] [*--skip-nan*] [*--initial* _value_] [*--result-type* _type_]
	Give the sum, prod, min, max, mean, argmin, argmax, any, all or
	count\_nonzero. Integer sums and products are exact or fail, unless *--wrap*
	makes them modular. Durations have a sum and a mean.

*reduce* median|std|var [_file_] [*--skip-nan*] [*--ddof* _n_]
	Give that statistic. The variance is over the count less _n_.

*scan* sum|prod|min|max [_file_] [*--exclusive*]
	Give the running result, with the options of *reduce*. With *--exclusive*,
	each leaves out its own element.

*search* _sorted_ [_queries_] [*--right*] [*--index-type* _type_]
	Give how many of _sorted_ are below each query or, with *--right*, not above
	it. If _sorted_ does not ascend, the error names the line or index.

*runs* [_file_] [*--counts* _out_]
	Give each run of equal values, as *uniq -c* does. In binary, or with
	*--counts*, the output has the values alone.

*unique* [_file_] [*--with-counts*] [*--counts* _out_]
	Give each distinct value, or combination of columns, in ascending order.

*quantile* [_file_] *-q*|*--quantiles* _q_,... [*--method* _method_] [*--skip-nan*]
	Give exact quantiles. _method_ is linear, lower, higher, nearest or midpoint.

*rank* [_file_] [*--method* _method_] [*--descending*] [*--skip-nan*]
	Give each element's place in the order, from 1. For ties, _method_ is
	average, min, max, dense or ordinal.

*histogram* [_file_] [*--bins* _n_|_edge_,...] [*--range* _low_,_high_]
	Give each bin's edges and count. In binary, the output has the counts alone.

*isin* _file_ [_values_]
	Say whether each element is among _values_.

*map* _expression_ [_file_] [_name_=_value_...] [*--reduce* _reduction_]
	Compute an expression, in Python's grammar and NumPy's types, for each
	element. A _value_ is a number or an input. The other names are the columns
	of _file_, or x for an array or a lone column; i is the index. *--reduce*
	takes the options of *reduce*.

*matmul* _a_ [_b_] [*--result-type* _type_]
	Multiply matrices, vectors or stacks of matrices. Integers become f64, and
	a sum that it might round is an error without *--result-type* f64.

*nearest* _base_ [_queries_] *-k* _k_ [*--metric* ip|cosine|l2] [*--indices* _out_]
	Give each query's _k_ nearest rows of _base_, best first, as lines of query,
	neighbour and score. In binary, or with *--indices*, the output has the
	scores alone. *--mask* _file_ has true for each row that may be chosen.

*sample* [_file_] [*--temperature* _t_] [*--top-k* _k_] [*--top-p* _p_] [*--min-p* _p_] [*--seed* _n_]
	Draw an index from each row of logits, by their softmax.

From *scan* on, an input may be @_name_, a named array, or _file_:_column_, one
column of a table by its name or number. A matrix is a table's every column.

## Keys and groups

*sort*, *argsort*, *topk* and *unique* take several columns, the foremost first.
Each name or number may end in :asc, :desc or :text. Words order by their bytes.

*--by* _column_
	Run *reduce*, *quantile*, *topk*, *scan* or *rank* for each value of this
	column, by its name or number. It may be repeated.

## Options of every operation

*-o*, *--output* _out_
	Write a .npy, .raw, .bin, .txt, .csv, .tsv or .json file, whole or not at
	all. It may be the input.

*--output-format* text|npy|raw|json
	The format of standard output, or of a file with no such extension.

*--json*
	Print the result as JSON or, with *--profile*, the profile.

*--axis* _n_
	Sort, pick, reduce or scan along this axis. Without it an array is flat, in
	C order.

*--device* _device_
	auto, local, cpu, cuda:_n_, hip:_n_, opencl:_n_ or sim. A named device runs
	the job or fails.

*--threads* _n_
	The most threads that akctl reads, computes and writes with. It goes with
	auto and local.

*--timeout* _seconds_
	Fail if any one job takes longer.

*--profile*
	Say on standard error where the jobs ran and why, their times and bandwidth,
	and each GPU kernel's time.

# INPUT

*--format* text|npy|raw
	How to read the input, where its name and content mislead.

*--dtype* _type_
	The type of raw input, or the type to read text as: bool, u8, i8, u16, i16,
	u32, i32, u64, i64, f16, bf16, f32 or f64.

*--width* _n_
	The length of the rows of a raw matrix.

*-c*, *--column* _name_
	The column with this name, in any letter case.

*-f*, *--field* _n_
	The column with this number, from 1.

*-d*, *--delimiter* _character_
	What parts the cells. By default, whichever of tab, semicolon, bar, comma
	and runs of spaces fits best.

*--quotes* csv|plain
	Whether quotes enclose cells, or are ordinary characters.

*--header*, *--no-header*
	Whether the first row names the columns. Without these or *--column*,
	standard error names a line that was taken as the header.

*--skip* _n_
	The first _n_ lines are a title.

*--comments* skip|keep
	Leave out the lines that start with #, or read them as data.

*--totals* skip|keep
	Leave out the rows labelled Total, or read them as data. Without this, a
	row that may total others is an error.

*--units* skip|keep
	Take a row of units under the header as part of it, or read it as data.
	Without this, such a row is an error.

*--decimal* point|comma
	What comes before a fraction.

*--date-order* dmy|mdy|ymd
	How to read a date such as 01/02/03.

*--na* _text_
	One more way to write a missing value.

A column is numbers, dates, true and false, or words. Numbers may have
thousands separators and a currency. Integers are never rounded unless *--dtype*
asks for it. An empty cell is missing, and acts as NaN, as do NA, NULL and their
like among numbers or dates. Blank lines and comments are skipped, and indices
count data rows. A column that mixes words and numbers is an error, unless it is
given as :text. Where a file can be read in two ways, the error names the line,
and the option that decides.

# NAMED ARRAYS

*put* _name_ [_file_] [*--device* _device_] [*--if-absent*]
	Keep the input in akd, read-only, for the user's processes to map. A GPU
	that is named keeps a copy. *--if-absent* leaves an array that has the name,
	and prints *stored* or *exists*.

*get* _name_ [*-o* _out_]
	Write out an array.

*drop* _name_...
	Forget arrays. Processes that have mapped one keep it.

*list* [*--json*]
	List the user's arrays.

# THE DAEMON

Every command takes *--socket* _path_, to use the daemon there and start none.

*devices* [*--json*]
	List the devices, and why any cannot be used.

*status* [*--json*]
	Show what akd is doing, and list the user's daemons of other versions and
	batch jobs. The JSON also lists its devices, clients and jobs.

*top* [*--interval* _seconds_]
	Watch the devices, clients, jobs and memory until *q* or Ctrl-C. It prints
	once if the output is not a terminal.

*metrics*
	Print akd's figures in Prometheus's text format.

*trace* [*-o* _out_]
	Write the latest jobs as Chrome trace JSON, which Perfetto opens.

*cancel* _job_...
	Cancel jobs, by their numbers in *top*.

*stop*
	Stop akd, and return once it has gone. It names the arrays that it drops, and
	the user's other daemons, which *--socket* reaches.

*bench* [*--device* _device_] [*--max-length* _n_] [*--json*]
	Time sort, argsort, top-k and sum on random f32, at lengths up to 2^24.

*selftest* [*--device* _device_] [*--json*] [*-v*|*--verbose*]
	Compare a device with the reference, bit for bit. *--seed* _n_, *--cases*
	_n_, *--max-length* _n_ and *--only* _text_ pick the cases. Those that the
	device does not offer are counted by their reason, and do not fail it.

*tune --device* _device_
	Find and keep a GPU's fastest tile sizes. This takes minutes.

# ENVIRONMENT

*AKD_DEVICE*, *AKD_SOCKET*
	The defaults for *--device* and *--socket*.

*AKD_THREADS*, *OMP_NUM_THREADS*
	The first of these that is set is the default for *--threads*.

*AKD_AUTOSTART*
	If it is 0, no daemon is started.

*TMPDIR*
	Where sorted runs go, and a pipe that cannot be read in order; by default
	/var/tmp.

# EXIT STATUS

0 for success, 1 for failure, and 2 for wrong usage.

# EXAMPLES

```
seq 10 | akctl sort --descending
akctl topk flights.csv --column dep_delay -k 10
akctl sort flights.csv -c carrier -c dep_delay:desc --memory 500M
akctl reduce median flights.csv -c dep_delay --skip-nan --by carrier
akctl reduce argmax logits.npy --axis 1 -o labels.npy
akctl reduce max samples.bin --dtype f32
akctl sort rolls.txt | akctl runs
akctl map 'distance / air_time * 60' flights.csv --reduce max --skip-nan
akctl nearest @embeddings queries.npy -k 10 --metric cosine
```

# SEE ALSO

*akd*(8), *sort*(1)
