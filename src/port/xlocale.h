/*
 * Stands in for <xlocale.h> where the system has none.
 *
 * A server built against glibc 2.25 or older, as conda-forge's is, includes
 * that header from c.h.  Later versions merged it into <locale.h>.
 */
#include <locale.h>
