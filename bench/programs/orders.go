// Stores and sorts records for 100 days, and then scans and packs text for as many as it is told.
package main

import (
	"compress/flate"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"sort"
	"strconv"
	"strings"
)

type order struct {
	ID       int
	Customer string
	Prices   []float64
}

func store(day int) int {
	orders := make([]order, 1000)
	for i := range orders {
		id := day*len(orders) + i
		orders[i] = order{id, fmt.Sprintf("customer-%d", id*7919%211), []float64{float64(id%101) / 4, 3}}
	}
	sort.Slice(orders, func(a, b int) bool { return orders[a].Customer < orders[b].Customer })
	text, _ := json.Marshal(orders)
	var again []order
	if err := json.Unmarshal(text, &again); err != nil {
		panic(err)
	}
	spent := map[string]float64{}
	for _, each := range again {
		spent[strings.ToUpper(each.Customer)] += each.Prices[0]
	}
	return len(spent)
}

var address = regexp.MustCompile(`[a-z]+(\d+)@(\w+)\.example`)

func scan(day int) int {
	var text strings.Builder
	for i := 0; i < 1000; i++ {
		fmt.Fprintf(&text, "from user%d@host%x.example ", day*i%977, i*7919)
	}
	packer, _ := flate.NewWriter(io.Discard, flate.DefaultCompression)
	io.WriteString(packer, text.String())
	packer.Close()
	return len(address.FindAllString(text.String(), -1))
}

func main() {
	sum := 0
	for day := 0; day < 100; day++ {
		sum += store(day)
	}
	scans, _ := strconv.Atoi(os.Args[1])
	for day := 0; day < scans; day++ {
		sum += scan(day)
	}
	fmt.Println(sum)
}
