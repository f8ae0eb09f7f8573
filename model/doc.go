// Package model holds sandbar's plain types and pure rules. It does no I/O.
//
// Types that are stored in Gitterm's files carry an Unknown field, so that
// members written by a newer Gitterm survive an update at every depth.
package model
