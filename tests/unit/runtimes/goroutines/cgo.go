package main

// #include <unistd.h>
// #include <stdlib.h>
// extern int compare(void*, void*);
// static inline void sort_two(void) {
//   int two[2] = {0};
//   qsort(two, 2, sizeof(int), (int (*)(const void*, const void*))compare);
// }
import "C"
import "unsafe"

func init() { others = append(others, callsC, isCalledBack) }

func callsC()       { C.pause() }
func isCalledBack() { C.sort_two() }

//export compare
func compare(unsafe.Pointer, unsafe.Pointer) C.int { return C.int(<-never) }
