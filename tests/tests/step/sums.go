// Goroutines that allocate, and that the runtime preempts with signals. It prints "fine" if their sums are right.
package main

import "fmt"

func main() {
	sums := make(chan int)
	for worker := 0; worker < 4; worker++ {
		go func() {
			sum := 0
			for round := 0; round < 200; round++ {
				numbers := map[int]int{}
				for n := 1; n <= 10000; n++ {
					numbers[n] = n
				}
				for _, n := range numbers {
					sum += n
				}
			}
			sums <- sum
		}()
	}
	if <-sums+<-sums+<-sums+<-sums == 4*200*50005000 {
		fmt.Println("fine")
	}
}
