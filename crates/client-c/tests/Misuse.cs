// The C# class turns wrong arguments into exceptions with the library's codes. It prints each
// mistake, and then the size of each struct, to be compared with the library's.

using System;
using System.Runtime.InteropServices;
using Headwater;

static class Misuse
{
    static void Expect(Error expected, Action call)
    {
        try
        {
            call();
            Console.WriteLine($"no {expected}");
        }
        catch (HeadwaterException exception)
        {
            if (exception.Error != expected || exception.Message == "") Console.WriteLine(exception);
        }
    }

    static void Main()
    {
        var client = new Client();
        Expect(Error.State, () => client.SendCommand("kill"));
        client.Connect();
        Expect(Error.Null, () => client.Set("name", null));
        Expect(Error.Null, () => client.Receive(0, null, 1));
        Expect(Error.Argument, () => client.Receive(0, new byte[4], 5));
        Expect(Error.Argument, () => client.Receive(0, new byte[4], -1));
        Expect(Error.Argument, () => client.Transmit(double.NaN, new byte[2048]));
        Expect(Error.Argument, () => client.SendCommand("say a\0b"));
        Expect(Error.Argument, () => new Map("x", new byte[9]));
        Expect(Error.NotFound, () => client.Set(new string('x', 200), "1"));
        Expect(Error.State, () => client.SendRequest("buy", 1, true, 0.5f, new Vector(), "é", new EntityIndex(1)));
        Expect(Error.Argument, () => client.SendRequest("buy", "a", new EntityIndex(1 << 16)));
        Expect(Error.Null, () => client.SendRequest("buy", 1, null));
        Expect(Error.Handle, () => client.Predict(null));
        client.Dispose();
        client.Dispose();
        Expect(Error.Handle, () => client.Connect());

        using (var map = new Map("arena"))
        {
            var ray = new Ray { Start = new Vector(0, 0, 500), End = new Vector(0, 0, -500) };
            if (map.Trace(ray).Normal.Z != 1 || map.Triangles().Length < 100) Console.WriteLine("no map");
        }
        foreach (var type in new[] { typeof(Command), typeof(Status), typeof(Prediction), typeof(Pose), typeof(Ray), typeof(Trace), typeof(Triangle) })
            Console.Write($"{Marshal.SizeOf(type)} ");
    }
}
