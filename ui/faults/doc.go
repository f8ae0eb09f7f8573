// Package faults holds only tests. They kill the built program, spoil its provider's
// replies and fill its disks, and then check that nothing was lost, repeated or leaked.
package faults
