/*
 * client.c
 *		Times statements over libpq, adding nothing to the cost of a round trip.
 *
 * Usage: client CONNINFO.  Standard input carries any number of requests:
 *
 *		MODE SECONDS MINIMUM COUNT NPARAMS \n
 *		the statement, then COUNT x NPARAMS parameters, each as FORMAT LENGTH \n BYTES
 *		\n, which starts the clock
 *
 * The statement runs once for each set of parameters, but stops early when it
 * has run MINIMUM times and for SECONDS.  The reply has a line for each run,
 * with its latency in seconds and the first column of its rows, then an empty
 * line.  All input is read before the first run and all output is written
 * after the last, so the caller is idle while the clock runs.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <libpq-fe.h>

typedef enum Mode
{
	MODE_PREPARED = 'p', /* the statement is the name of a prepared one */
	MODE_UNPREPARED = 'u',
	MODE_RECONNECT = 'r' /* unprepared, each run on a new connection */
} Mode;

typedef struct Request
{
	char mode;
	double seconds;
	int minimum;
	int count;
	int nparams;
	char *statement;
	char **values;
	int *lengths;
	int *formats;
} Request;

static const char *conninfo;
static PGconn *connection;

_Noreturn static void
fail(const char *message)
{
	fprintf(stderr, "client: %s\n", message);
	exit(EXIT_FAILURE);
}

static void *
allocate(size_t count, size_t size)
{
	void *memory = calloc(count + 1, size); /* the extra element terminates text */

	if (memory == NULL)
		fail("out of memory");
	return memory;
}

static double
now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double) time.tv_sec + (double) time.tv_nsec / 1e9;
}

static void
reconnect(void)
{
	PQfinish(connection);
	connection = PQconnectdb(conninfo);
	if (PQstatus(connection) != CONNECTION_OK)
		fail(PQerrorMessage(connection));
}

static char *
read_value(int *format, int *length)
{
	char *value;

	if (scanf("%d %d", format, length) != 2 || *length < 0 || getchar() != '\n')
		fail("malformed value header");
	value = allocate(*length, 1);
	if (fread(value, 1, *length, stdin) != (size_t) *length)
		fail("truncated value");
	return value;
}

/* Returns zero at the end of input. */
static int
read_request(Request *request)
{
	int format;
	int length;
	int total;
	int fields = scanf(" %c %lf %d %d %d", &request->mode, &request->seconds, &request->minimum,
					   &request->count, &request->nparams);

	if (fields == EOF)
		return 0;
	if (fields != 5 || request->count < 0 || request->nparams < 0)
		fail("malformed request header");

	total = request->count * request->nparams;
	request->statement = read_value(&format, &length);
	request->values = allocate(total, sizeof(char *));
	request->lengths = allocate(total, sizeof(int));
	request->formats = allocate(total, sizeof(int));
	for (int i = 0; i < total; i++)
		request->values[i] = read_value(&request->formats[i], &request->lengths[i]);
	if (getchar() != '\n')
		fail("malformed end of request");
	return 1;
}

static void
free_request(Request *request)
{
	for (int i = 0; i < request->count * request->nparams; i++)
		free(request->values[i]);
	free(request->statement);
	free(request->values);
	free(request->lengths);
	free(request->formats);
}

static PGresult *
execute(const Request *request, int run)
{
	int first = run * request->nparams;
	const char *const *values = (const char *const *) request->values + first;
	const int *lengths = request->lengths + first;
	const int *formats = request->formats + first;

	if (request->mode == MODE_PREPARED)
		return PQexecPrepared(connection, request->statement, request->nparams, values, lengths,
							  formats, 0);
	return PQexecParams(connection, request->statement, request->nparams, NULL, values, lengths,
						formats, 0);
}

static void
serve(const Request *request)
{
	char *reply;
	size_t reply_length;
	FILE *out = open_memstream(&reply, &reply_length);
	double deadline = now() + request->seconds;

	if (out == NULL)
		fail("out of memory");
	for (int run = 0; run < request->count && (run < request->minimum || now() < deadline); run++)
	{
		PGresult *result;
		double start;

		if (request->mode == MODE_RECONNECT)
			reconnect();
		start = now();
		result = execute(request, run);
		fprintf(out, "%.9f", now() - start);

		if (PQresultStatus(result) != PGRES_TUPLES_OK && PQresultStatus(result) != PGRES_COMMAND_OK)
			fail(PQerrorMessage(connection));
		for (int row = 0; row < PQntuples(result); row++)
			fprintf(out, " %s", PQgetvalue(result, row, 0));
		fputc('\n', out);
		PQclear(result);
	}
	fclose(out);
	puts(reply);
	fflush(stdout);
	free(reply);
}

int
main(int argc, char **argv)
{
	Request request;

	if (argc != 2)
		fail("usage: client CONNINFO");
	conninfo = argv[1];
	reconnect();
	while (read_request(&request))
	{
		serve(&request);
		free_request(&request);
	}
	PQfinish(connection);
	return EXIT_SUCCESS;
}
