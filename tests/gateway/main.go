// An upstream gateway in Go: it asks for a page, reports a click on the first article, and asks again.
// Usage: gateway HOST:PORT USER. It prints both pages, each as a line of JSON.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protojson"

	pb "gateway/generated/broadsheet/v1"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	address, user := os.Args[1], os.Args[2]
	connection := must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer connection.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()

	show := func() *pb.RankResponse {
		page := must(pb.NewRankServiceClient(connection).Rank(ctx, &pb.RankRequest{UserId: user, Explain: true}))
		fmt.Println(string(must(protojson.Marshal(page))))
		return page
	}

	page := show()
	click := &pb.Event{
		Id:     rand.Text(),
		UserId: user,
		RankId: page.RankId,
		Kind:   &pb.Event_Click{Click: &pb.Click{ArticleId: page.Items[0].ArticleId}},
	}
	must(pb.NewEventServiceClient(connection).RecordEvents(ctx, &pb.RecordEventsRequest{Events: []*pb.Event{click}}))
	show()
}
