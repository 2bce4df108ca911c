/*
 * open.h
 *	  Opening an index that a user has named.
 */
#ifndef ANN_OPEN_H
#define ANN_OPEN_H

#include "storage/lockdefs.h"
#include "nodes/parsenodes.h"
#include "utils/rel.h"

extern bool ann_is_our_method(Oid method);

/* Raises an error unless the user has the rights that the caller requires. */
typedef void (*AnnRightsCheck)(Oid table);

extern void ann_require_any(Oid table, AclMode modes);
extern void ann_require_select(Oid table);

/* Locks the table and then the index, which is valid and readable but may be partitioned. */
extern Relation ann_open_named_index(Oid oid, LOCKMODE lock, AnnRightsCheck check_rights);
extern void ann_refuse_partitioned(Relation index);

/* Whether the relation has pages that this session can read. */
extern bool ann_is_readable(Relation rel);

/* Whether the user may know how many rows the table has. */
extern bool ann_may_count_rows(Oid table);

extern void ann_become_owner(Relation index, int security);

#endif /* ANN_OPEN_H */
