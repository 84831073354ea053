// Joins a server, runs forward for two seconds, and prints who is in view.
// Usage: Walk HOST PORT. docs/bindings.md says how to build it.

using System;
using System.Diagnostics;
using System.Net.Sockets;
using System.Threading;
using Headwater;

static class Walk
{
    static readonly Stopwatch Clock = Stopwatch.StartNew();
    static readonly byte[] Datagram = new byte[2048];

    static double Now => Clock.Elapsed.TotalSeconds;

    static int Main(string[] args)
    {
        using (var udp = new UdpClient(args[0], int.Parse(args[1])))
        using (var client = new Client())
        {
            client.Set("name", "walker");
            client.Connect();
            var command = new Command { Movement = new Vector(320, 0, 0) };
            // An engine would do each turn of this loop in its frame or its fixed update.
            for (double played = 0, nextTick = 0; played < 2; Thread.Sleep(1))
            {
                Receive(client, udp.Client);
                HandleEvents(client, ref command);
                var status = client.Status;
                if (status.State == State.Ended)
                {
                    Console.Error.WriteLine(client.GetText(Text.Reason));
                    return 1;
                }
                if (status.State == State.Playing && Now >= nextTick)
                {
                    client.Input(Now, command);
                    nextTick = Math.Max(nextTick, Now - 0.1) + status.TickInterval;
                    played += status.TickInterval;
                }
                Transmit(client, udp.Client);
            }
            PrintPlayers(client);
            client.Disconnect();
            Transmit(client, udp.Client);
            return 0;
        }
    }

    // Errors on a UDP socket come from ICMP, which anyone can forge. The client's timeout decides.
    static void Receive(Client client, Socket socket)
    {
        while (socket.Available > 0)
        {
            SocketError error;
            var length = socket.Receive(Datagram, 0, Datagram.Length, SocketFlags.None, out error);
            if (error == SocketError.Success) client.Receive(Now, Datagram, length);
        }
    }

    static void Transmit(Client client, Socket socket)
    {
        SocketError error;
        for (int length; (length = client.Transmit(Now, Datagram)) > 0;)
            socket.Send(Datagram, 0, length, SocketFlags.None, out error);
    }

    static void HandleEvents(Client client, ref Command command)
    {
        var angles = new double[3];
        for (EventKind kind; (kind = client.PollEvent()) != EventKind.None;)
        {
            if (kind == EventKind.SetAngles && client.EventNumbers("angles", angles) == 3)
                command.Angles.Y = (float)angles[1];
            if (kind == EventKind.LevelLoading && client.EventText("map") == "arena")
                using (var map = new Map("arena")) client.Predict(map);
        }
    }

    static void PrintPlayers(Client client)
    {
        var poses = new Pose[2048];
        var count = Math.Min(client.Poses(Now, poses), poses.Length);
        foreach (var pose in new ArraySegment<Pose>(poses, 0, count))
        {
            if (pose.Kind != Kind.Viewer && pose.Kind != Kind.Player) continue;
            var at = (pose.Kind == Kind.Viewer ? client.Prediction?.Origin : null) ?? pose.Origin;
            Console.WriteLine($"{client.PlayerName(pose.UserId)} is at {at.X:F0} {at.Y:F0} {at.Z:F0}");
        }
    }
}
