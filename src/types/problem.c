/*
 * problem.c
 *	  The error raised for each way in which a value can be invalid.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "types/value.h"

/* A literal can run to many kilobytes, so only this much of it is quoted. */
#define EXCERPT_BYTES 20

typedef struct SyntaxMessage
{
	const char *cause;
	const char *hint;
} SyntaxMessage;

static const char dense_form[] = "Write the elements in brackets, as in [1,2.5,3].";
static const char sparse_form[] =
	"Write index:value pairs and then the dimensions, as in {1:0.5,3:2}/5.";
static const char decimal_point[] =
	"Write decimals with a point, and separate all elements with commas or all with spaces.";

static const SyntaxMessage syntax_messages[] = {
	[ANN_PROBLEM_EXPECTED_BRACKET] = {"Expected \"[\"", dense_form},
	[ANN_PROBLEM_EXPECTED_BRACE] = {"Expected \"{\"", sparse_form},
	[ANN_PROBLEM_EXPECTED_NUMBER] = {"Expected a number", NULL},
	[ANN_PROBLEM_EXPECTED_SEPARATOR] = {"Expected a comma or the end of the list", NULL},
	[ANN_PROBLEM_EXPECTED_INDEX] = {"Expected an index", sparse_form},
	[ANN_PROBLEM_EXPECTED_COLON] = {"Expected \":\"", sparse_form},
	[ANN_PROBLEM_EXPECTED_DIMS] = {"Expected \"/\" and the number of dimensions", sparse_form},
	[ANN_PROBLEM_CUT_OFF] =
		{"The list is cut off",
		 "In a CSV file, put double quotes around a value that contains commas or line breaks."},
	[ANN_PROBLEM_ABBREVIATED] = {"Elements were left out by an ellipsis",
								 "Print the whole vector, for example with tolist() in numpy."},
	[ANN_PROBLEM_NESTED] = {"A nested list starts",
							"Give one vector as a flat list, not a matrix or a batch."},
	[ANN_PROBLEM_QUOTED] = {"A quoted string starts",
							"Write the elements as numbers, without quotes."},
	[ANN_PROBLEM_NULL] = {"An element is null", NULL},
	[ANN_PROBLEM_SEMICOLON] = {"A semicolon is used as a separator", decimal_point},
	[ANN_PROBLEM_MIXED_SEPARATORS] = {"Commas and spaces are mixed as separators", decimal_point},
	[ANN_PROBLEM_WRONG_BRACKET] = {"The closing bracket does not match the opening one", NULL},
	[ANN_PROBLEM_TRAILING_TEXT] = {"Text follows the end of the value", NULL},
};

static int
errdetail_position(const AnnInput *input, const char *cause)
{
	const char *where = input->where;
	int position;
	int length;

	if (where == NULL)
		return 0;
	position = (int) (where - input->text) + 1;
	if (*where == '\0')
		return errdetail("%s at character %d, where the input ends.", cause, position);
	length = pg_mbcliplen(where, (int) strlen(where), EXCERPT_BYTES);
	return errdetail("%s at character %d: \"%.*s\".", cause, position, length, where);
}

static void
report_syntax(const AnnInput *input, Node *escontext)
{
	const SyntaxMessage *message = &syntax_messages[input->problem];

	Assert(input->problem < lengthof(syntax_messages) && message->cause != NULL);
	errsave(escontext, (errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
						errmsg("invalid input syntax for type %s", input->type->name),
						errdetail_position(input, message->cause),
						message->hint ? errhint("%s", message->hint) : 0));
}

static int
sqlstate_of(AnnProblem problem)
{
	switch (problem)
	{
		case ANN_PROBLEM_TOO_SHORT:
			return ERRCODE_PROTOCOL_VIOLATION;
		case ANN_PROBLEM_OUT_OF_RANGE:
			return ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE;
		case ANN_PROBLEM_TOO_MANY_DIMS:
		case ANN_PROBLEM_TOO_MANY_ENTRIES:
		case ANN_PROBLEM_ENTRIES_EXCEED_DIMS:
			return ERRCODE_PROGRAM_LIMIT_EXCEEDED;
		default:
			return ERRCODE_DATA_EXCEPTION;
	}
}

/* The message for a problem other than one of syntax, or else NULL. */
static char *
describe_invalid_value(const AnnInput *input)
{
	const char *name = input->type->name;

	switch (input->problem)
	{
		case ANN_PROBLEM_TOO_SHORT:
			return psprintf("binary %s value is too short", name);
		case ANN_PROBLEM_RESERVED_FIELD:
			return psprintf("reserved field of binary %s value is not zero", name);
		case ANN_PROBLEM_NEGATIVE_ENTRIES:
			return psprintf("%s cannot have %d entries", name, input->nnz);
		case ANN_PROBLEM_ENTRIES_EXCEED_DIMS:
			return psprintf("%s cannot have %d entries in %d dimensions", name, input->nnz,
							input->dim);
		case ANN_PROBLEM_INDEX_ORDER:
			return psprintf("index %d of binary %s value is out of order", input->index, name);
		case ANN_PROBLEM_STORED_ZERO:
			return psprintf("binary %s value cannot have an entry that is zero", name);
		case ANN_PROBLEM_NAN:
			return psprintf("%s cannot contain NaN", name);
		case ANN_PROBLEM_INFINITY:
			return psprintf("%s cannot contain infinity", name);
		case ANN_PROBLEM_OUT_OF_RANGE:
			return psprintf("element is out of range for type %s", name);
		case ANN_PROBLEM_NO_DIMS:
			return psprintf("%s must have at least 1 dimension", name);
		case ANN_PROBLEM_TOO_MANY_DIMS:
			return psprintf("%s cannot have more than %d dimensions", name, input->type->max_dims);
		case ANN_PROBLEM_TYPMOD:
			return psprintf("expected %d dimensions, not %d, for type %s", input->typmod,
							input->dim, name);
		case ANN_PROBLEM_TOO_MANY_ENTRIES:
			return psprintf("%s cannot have more than %d entries", name, ANN_SPARSE_MAX_ENTRIES);
		case ANN_PROBLEM_INDEX_RANGE:
			return psprintf("index %d is out of range for a %s of %d dimensions", input->index,
							name, input->dim);
		case ANN_PROBLEM_INDEX_REPEATED:
			return psprintf("index %d occurs more than once in %s value", input->index, name);
		default:
			return NULL;
	}
}

void
ann_report_problem(const AnnInput *input, Node *escontext)
{
	char *message = describe_invalid_value(input);

	if (message == NULL)
		report_syntax(input, escontext);
	else
		errsave(escontext, (errcode(sqlstate_of(input->problem)), errmsg_internal("%s", message),
							errdetail_position(input, "The element starts")));
}
