// More goroutines than processors, with loops that only the runtime's signal can preempt.
package main

import (
	"fmt"
	"runtime"
	"strings"
)

func main() {
	results := make([]chan uint64, 8)
	for i := range results {
		results[i] = make(chan uint64)
		go func() {
			state := uint64(i)
			for round := 0; round < 30000000; round++ {
				state = state*6364136223846793005 + 1
			}
			results[i] <- state
		}()
	}
	for _, result := range results {
		runtime.GC()
		fmt.Println(strings.Repeat(fmt.Sprint(<-result), 50000))
	}
}
